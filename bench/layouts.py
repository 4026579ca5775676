#!/usr/bin/env python3
"""Print the built VST3's SDR gain on tracks as people lay them out."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import dawdreamer
import numpy as np
import pedalboard
import score
import soundfile as sf

PLUGIN = Path(os.environ.get("CARGO_TARGET_DIR", "target")).resolve() / "bundled/Unbraid.vst3"
LATENCY_SECONDS = 0.15

Layout = Callable[[np.ndarray, int], np.ndarray]


def channels(mix: np.ndarray, rate: int) -> np.ndarray:
    """All on one track, in pedalboard. Three microphones leave the fourth channel silent."""
    track = np.pad(mix, ((0, len(mix) % 2), (0, 0)))
    return pedalboard.load_plugin(str(PLUGIN), {"source": "De-bleed"})(track, rate)[: len(mix)]


def sidechain(mix: np.ndarray, rate: int) -> np.ndarray:
    """Each on a stereo track of its own, in dawdreamer, with the others' sum as its sidechain."""

    def bounce(own: np.ndarray) -> np.ndarray:
        engine = dawdreamer.RenderEngine(rate, 512)
        plugin = engine.make_plugin_processor("unbraid", str(PLUGIN))
        plugin.enable_all_buses()
        audio = np.stack([own, own, mix.sum(0) - own, mix.sum(0) - own]).astype(np.float32)
        player = engine.make_playback_processor("player", audio)
        engine.load_graph([(player, []), (plugin, ["player"])])
        engine.render(len(own) / rate + 2 * LATENCY_SECONDS)
        return engine.get_audio()[0, int(LATENCY_SECONDS * rate) :][: len(own)]

    return np.stack([bounce(own) for own in mix])


def gain(scene: Path, layout: Layout, skip_seconds: int) -> float:
    images, (mix, rate) = score.read_all(list(scene.glob("image*"))), sf.read(scene / "mix.wav")
    start = skip_seconds * rate
    own, cleaned = np.einsum("ntn->tn", images)[start:], layout(mix.T, rate).T[start:]
    return float((score.sdr(own, cleaned) - score.sdr(own, mix[start:])).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, help="a folder from scenes.py")
    scenes = parser.parse_args().scenes
    print("family   layout     after   mean  worst")
    for family, skip in (("podcast", 10), ("panel", 15)):
        for layout in (channels, sidechain):
            gains = [gain(scene, layout, skip) for scene in scenes.glob(f"{family}-*")]
            row = f"{family:8} {layout.__name__:10} {skip:3} s"
            print(f"{row} {np.mean(gains):6.1f} {min(gains):6.1f}", flush=True)


if __name__ == "__main__":
    main()
