#!/usr/bin/env python3
"""Time the updates beside pyroomacoustics, on one core, in one run."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # read when numpy is first imported

import numpy as np
import pyroomacoustics as pra
import soundfile as sf
from scipy.signal import stft

RATE, FRAMES, ITERATIONS = 16000, 470, 50
WORKLOADS = ((2, 8192), (4, 4096))  # channels, window
PEERS: dict[str, Callable[[np.ndarray], object]] = {
    "auxiva": lambda x: pra.bss.auxiva(x, n_iter=ITERATIONS, proj_back=False),
    "ilrma": lambda x: pra.bss.ilrma(x, n_iter=ITERATIONS, n_components=8, proj_back=False),
}


def mixture(channels: int, window: int) -> np.ndarray:
    """Noises that swell and fade, mixed; as long as gives FRAMES frames."""
    rng = np.random.default_rng(0)
    swells = rng.gamma(0.5, size=(FRAMES - 1, channels)).repeat(window // 4, 0)
    mix = (rng.normal(size=swells.shape) * swells) @ rng.normal(size=(channels, channels))
    return mix / np.abs(mix).max()


def peer_seconds(mix: np.ndarray, window: int, method: str) -> float:
    spectra = stft(mix.T, nperseg=window, noverlap=window * 3 // 4)[2].T
    spectra = np.ascontiguousarray(spectra / spectra.std(), np.complex64)
    assert spectra.shape == (FRAMES, window // 2 + 1, mix.shape[1])
    started = time.perf_counter()
    PEERS[method](spectra)
    return time.perf_counter() - started


def own_seconds(command: str, mix: np.ndarray, window: int, method: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "mix.wav"
        sf.write(path, mix, RATE, "FLOAT")
        options = f"--method {method} --window-ms {1000 * window / RATE} --iterations {ITERATIONS}"
        words = [command, "separate", str(path), "--threads", "1", "--json", *options.split()]
        report = json.loads(subprocess.run(words, check=True, capture_output=True).stdout)
    assert (report["bins"], report["frames"]) == (window // 2 + 1, FRAMES)
    return float(report["seconds"]["solve"])


def print_table(command: str, repeats: int) -> None:
    print("ms per iteration   channels  pyroomacoustics  unbraid  times as fast")
    for channels, window in WORKLOADS:
        mix = mixture(channels, window)
        for method in PEERS:
            runs = [
                (peer_seconds(mix, window, method), own_seconds(command, mix, window, method))
                for _ in range(repeats)
            ]
            peer, own = 1000 * np.min(runs, axis=0) / ITERATIONS
            print(
                f"{method:18} {channels:8} {peer:16.1f} {own:8.2f} {peer / own:14.1f}", flush=True
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the built unbraid")
    parser.add_argument("--repeats", type=int, default=2, help="the best run counts")
    args = parser.parse_args()
    print_table(args.command, args.repeats)


if __name__ == "__main__":
    main()
