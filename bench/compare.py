#!/usr/bin/env python3
"""Print Unbraid's quality and speed beside pyroomacoustics. `cargo xtask bench` runs this."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # read when numpy is first imported

import cleaning
import losses
import matrix
import methods
import mono
import numpy as np
import score
import soundfile as sf
import speed
import tutorial

HERE = Path(__file__).parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", "target"))
COMMAND = str(TARGET / "release/unbraid")
PARTS = ("auto", "methods", "live", "crowded", "mono", "speed", "losses", "takes")
# These take long, or rewrite docs/methods.md and its pictures, so they run only when named.
FURTHER_PARTS = ("matrix", "catalogue", "tutorial")
# The peer's best method and window for each family, picked after the fact on seed 0.
TUNED = {
    "podcast": ("ilrma", 2048),
    "sway": ("fastmnmf2", 1024),
    "panel": ("fastmnmf2", 2048),
    "duet": ("fastmnmf2", 256),
    "singer": ("ilrma", 64),
    "pair": ("ilrma", 1024),
    "band": ("fastmnmf2", 512),
    "trio": ("fastmnmf2", 512),
    "panned": ("ilrma", 128),
}
# The same for the families with more sources than microphones.
CROWDED = {"crowd": ("fastmnmf2", 512), "panned3": ("fastmnmf2", 128), "master": ("fastmnmf2", 128)}
STEREO = [family for family in TUNED if family not in ("panel", "trio")]


def script(name: str, *words: object) -> str:
    return shlex.join([sys.executable, str(HERE / name), *map(str, words)])


def own(*options: str) -> str:
    return shlex.join([COMMAND, "separate", "{mix}", "--out", "{out}", "--quiet", *options])


def peer(method: str, window_ms: int) -> str:
    options = ["--sources", "{sources}", "--method", method, "--window-ms", window_ms]
    return script("peer.py", "{mix}", "{out}", *options)


def figures(scenes: Path, family: str, command: str, skip_seconds: float = 0) -> str:
    """The mean gain, the worst scene's, and the worst harm."""
    rows = [score.run_scene(scene, command, skip_seconds) for scene in scenes.glob(f"{family}-*")]
    gains, _, harms, _ = np.array(rows).T
    return f"{gains.mean():8.1f} {gains.min():6.1f} {harms.max():6.1f}"


def heading(title: str, *columns: str) -> None:
    print(f"\n{title:18}" + "".join(f"{column:>22}" for column in columns))
    print(" " * 18 + f"{'mean':>8} {'worst':>6} {'harm':>6}" * len(columns), flush=True)


def print_auto(scenes: Path, with_peer: bool) -> None:
    heading("dB of SDR gain", "auto", *["peer, tuned"] * with_peer)
    for family, tuning in TUNED.items():
        commands = [own(), *[peer(*tuning)] * with_peer]
        print(f"{family:18}" + "".join(figures(scenes, family, c) for c in commands), flush=True)


def print_methods(scenes: Path, with_peer: bool) -> None:
    heading("512 ms, 50 its.", "unbraid", *["peer"] * with_peer)
    for method in ("auxiva", "ilrma"):
        for family in ("podcast", "pair"):
            commands = [own("--method", method), *[peer(method, 512)] * with_peer]
            row = "".join(figures(scenes, family, command) for command in commands)
            print(f"{method:7} {family:10}{row}", flush=True)


def print_live(scenes: Path) -> None:
    heading("VST3, pedalboard", "Low, after 10 s", "Full, after 10 s", "Low, all of it")
    low, full = (
        script("host.py", TARGET / "bundled/Unbraid.vst3", "{mix}", "{out}", "--latency", latency)
        for latency in ("Low", "Full")
    )
    for family in STEREO:
        runs = ((low, 10), (full, 10), (low, 0))
        print(f"{family:18}" + "".join(figures(scenes, family, *run) for run in runs), flush=True)


def print_crowded(scenes: Path, with_peer: bool) -> None:
    def three(*options: str) -> str:
        return own("--sources", "{sources}", *options)

    print("\nmore sources than microphones: mean, worst scene, harm")
    for family, tuned in CROWDED.items():
        runs = {name: (three("--method", name), 0) for name in ("auto", "mnmf", "fastmnmf")}
        runs["auto, after 10 s"] = (three(), 10)
        for latency in ("full", "low"):
            runs[f"live at {latency}, after 10 s"] = (three("--live", "--latency", latency), 10)
        if with_peer:
            runs["peer, tuned"] = (peer(*tuned), 0)
        for name, run in runs.items():
            print(f"{family:8} {name:26}", figures(scenes, family, *run), flush=True)


def seconds(command: str, mix: Path) -> float:
    with tempfile.TemporaryDirectory() as out:
        words = [word.format(mix=mix, out=out, sources=2) for word in shlex.split(command)]
        started = time.perf_counter()
        subprocess.run(words, check=True)
        return time.perf_counter() - started


def print_speed(scenes: Path) -> None:
    print()
    speed.print_table(COMMAND, repeats=2)
    print("\ns for 30 s at 48 kHz  tuned ILRMA     auto  times as fast")
    for family in ("podcast", "sway"):
        mix = scenes / f"{family}-0/mix.wav"
        theirs = seconds(peer(*TUNED["podcast"]), mix)
        ours = min(seconds(own("--threads", "1"), mix) for _ in range(3))
        print(f"{family:20} {theirs:12.1f} {ours:8.2f} {theirs / ours:14.1f}", flush=True)
    print_scaling(scenes / "podcast-0/mix.wav")


def print_scaling(mix: Path) -> None:
    print("\nwhole commands       s on one thread  times as fast on two  10 times the audio")
    with tempfile.TemporaryDirectory() as folder:
        (audio, rate), longer = sf.read(mix), Path(folder) / "longer.wav"
        sf.write(longer, np.tile(audio, (10, 1)), rate, "FLOAT")
        for method in ("auto", "auxiva", "ilrma", "fastmnmf", "nmf"):
            commands = [own("--method", method, "--threads", threads) for threads in "12"]
            one, two = np.min([[seconds(c, mix) for c in commands] for _ in range(5)], axis=0)
            tenfold = min(seconds(commands[0], longer) for _ in range(3))
            print(f"{method:20} {one:15.2f} {one / two:21.2f} {tenfold / one:19.1f}", flush=True)


def render(scenes: Path, corpus: Path, seed: int, families: Iterable[str]) -> None:
    """Those families that are not there yet."""
    for family in families:
        if not (scenes / f"{family}-3/image2.wav").exists():
            words = script(
                "scenes.py", scenes, "--corpus", corpus, "--seed", seed, "--family", family
            )
            subprocess.run(shlex.split(words), check=True, stdout=subprocess.DEVNULL)


def render_takes(folder: Path, corpus: Path, seed: int) -> None:
    for family in cleaning.FAMILIES:
        if not (folder / f"{family}-3/own/02.wav").exists():
            words = script(
                "takes.py", folder, "--corpus", corpus, "--seed", seed, "--family", family
            )
            subprocess.run(shlex.split(words), check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="dry speech, music and rooms; see docs/bench.md")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--only",
        action="append",
        choices=PARTS + FURTHER_PARTS,
        help=f"default: {', '.join(PARTS)}",
    )
    parser.add_argument("--no-peer", action="store_true", help="skip the peer's slow quality runs")
    parser.add_argument("--record", action="store_true", help="keep the gains of losses and takes")
    args = parser.parse_args()
    scenes, parts = TARGET / f"scenes/seed-{args.seed}", args.only or PARTS
    needs = {
        "crowded": CROWDED,
        "catalogue": methods.FAMILIES,
        "tutorial": (),
        "matrix": (),
        "takes": (),
        "mono": mono.FAMILIES,
        "losses": losses.FAMILIES,
    }
    for part in parts:
        render(scenes, args.corpus, args.seed, needs.get(part, TUNED))
    if "auto" in parts:
        print_auto(scenes, not args.no_peer)
    if "methods" in parts:
        print_methods(scenes, not args.no_peer)
    if "live" in parts:
        print_live(scenes)
    if "crowded" in parts:
        print_crowded(scenes, not args.no_peer)
    if "mono" in parts:
        mono.print_tables(COMMAND, scenes)
    if "matrix" in parts:
        matrix.print_table(TARGET, args.corpus)
    if "speed" in parts:
        print_speed(scenes)
    if "catalogue" in parts:
        methods.write_tables(COMMAND, scenes)
    if "tutorial" in parts:
        tutorial.draw(COMMAND, args.corpus)
    gains: dict[str, float] = {}
    safe = True
    if "takes" in parts:
        render_takes(takes := TARGET / f"takes/seed-{args.seed}", args.corpus, args.seed)
        gains, safe = cleaning.check(COMMAND, takes)
        safe &= cleaning.check_real(COMMAND, args.corpus)
    measured = chain(gains.items(), losses.gains(COMMAND, scenes) if "losses" in parts else ())
    if {"losses", "takes"} & set(parts) and not losses.check(measured, args.seed, args.record):
        raise SystemExit(f"a gain is over {losses.MOST_LOSS_DB} dB under its record, or has none")
    if not safe:
        raise SystemExit("clean harmed a track")


if __name__ == "__main__":
    main()
