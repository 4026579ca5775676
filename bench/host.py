#!/usr/bin/env python3
"""Bounce each source of a stereo file through the built VST3 in pedalboard, for `score.py`."""

import argparse
from pathlib import Path

import pedalboard
import soundfile as sf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", help="Unbraid.vst3")
    parser.add_argument("mix", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--latency", choices=("Full", "Low"), default="Full")
    args = parser.parse_args()
    mix, rate = sf.read(args.mix, dtype="float32")
    for source in ("1", "2"):
        plugin = pedalboard.load_plugin(args.bundle, {"source": source, "latency": args.latency})
        stem = plugin(mix.T, rate).T
        sf.write(args.out / f"{args.mix.stem}.source{source}.wav", stem, rate, "FLOAT")


if __name__ == "__main__":
    main()
