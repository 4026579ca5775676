#!/usr/bin/env python3
"""Measure `unbraid clean` on long recordings: joins, drift, speed and memory."""

import argparse
import json
import shutil
import subprocess
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scenes
import score
import soundfile as sf
from scipy.signal import resample, resample_poly

RATE = 48000
SCENE_SECONDS = 300
LATE_SECONDS = 20
FAST_PPM = 100
# A process of its own, since a child's peak memory starts from its parent's.
STOPWATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, peak)
"""


@dataclass
class Bench:
    unbraid: Path
    corpus: Path
    work: Path
    seed: int

    def scene(self, family: str, k: int) -> tuple[np.ndarray, np.ndarray, int]:
        """The mix, each microphone's own source in it, and the rate. It is rendered only once."""
        folder = self.work / f"seed{self.seed}" / f"{family}-{k}"
        if not (folder / "mix.wav").exists():
            seed = [self.seed, zlib.crc32(family.encode()), k]
            stage = scenes.Stage(self.corpus, seed, SCENE_SECONDS)
            images, rate = {**scenes.FAMILIES, "table": table}[family](stage, k)
            scenes.write_scene(folder, stage.add_noise_floor(images), rate)
        mix, rate = sf.read(folder / "mix.wav")
        own = [sf.read(folder / f"image{m + 1}.wav")[0][:, m].copy() for m in range(mix.shape[1])]
        return mix, np.stack(own, 1), rate

    def full_band(self, family: str, k: int) -> tuple[np.ndarray, np.ndarray]:
        mix, own, rate = self.scene(family, k)
        return resample_poly(mix, RATE, rate), resample_poly(own, RATE, rate)

    def command(self, inputs: list[Path], *options: str) -> list[str]:
        out = ["--out", str(self.work / "out"), "--force"]
        return [str(self.unbraid), "clean", *map(str, inputs), *out, *options]

    def clean(self, tracks: list[np.ndarray], rate: int) -> tuple[list[np.ndarray], dict]:
        paths = [self.work / f"track{n}.wav" for n in range(len(tracks))]
        for path, track in zip(paths, tracks):
            sf.write(path, track, rate, "FLOAT")
        report = json.loads(subprocess.check_output(self.command(paths, "--json")))
        return [sf.read(self.work / "out" / path.name)[0] for path in paths], report


def table(stage: scenes.Stage, _: int) -> scenes.Scene:
    """Eight talkers, evenly round a table."""

    def layout(_: scenes.Stage, centre: np.ndarray, count: int) -> scenes.Layout:
        angles = np.arange(count) * 2 * np.pi / count
        outward = np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1)
        return centre + 1.2 * outward, centre + outward, np.degrees(angles)

    voices = stage.converse(stage.voices(8, 16000), 16000)
    return stage.close_mics(voices, 16000, layout=layout), 16000


def gain(own: np.ndarray, mix: np.ndarray, cleaned: np.ndarray) -> float:
    return float(np.mean(score.sdr(own, cleaned) - score.sdr(own, mix)))


def joined(bench: Bench) -> None:
    """Four conversations in four rooms, end to end."""
    mixes, owns = zip(*(bench.full_band("podcast", k) for k in range(4)))
    (together,), report = bench.clean([np.concatenate(mixes)], RATE)
    print("seams at", *(f"{passage['start_seconds']:.3f}" for passage in report["passages"][1:]))
    for k, (mix, own, part) in enumerate(zip(mixes, owns, np.split(together, 4))):
        alone, within = gain(own, mix, bench.clean([mix], RATE)[0][0]), gain(own, mix, part)
        print(f"podcast-{k}: alone {alone:.1f} dB, joined {within:.1f} dB, {within - alone:+.1f}")


def drift(bench: Bench) -> None:
    """The second recorder starts late and runs fast. Only the time that both ran is scored."""
    for family, k in [(family, k) for family in ("sway", "podcast") for k in range(4)]:
        mix, own, rate = bench.scene(family, k)
        late = LATE_SECONDS * rate
        samples = round((len(mix) - late) * (1 + FAST_PPM / 1e6))
        aligned = np.stack(bench.clean(list(mix.T), rate)[0], 1)
        (first, second), report = bench.clean([mix[:, 0], resample(mix[late:, 1], samples)], rate)
        apart = np.stack([first[late:], resample(second, len(mix) - late)], 1)
        before, after = (gain(own[late:], mix[late:], x) for x in (aligned[late:], apart))
        found = "{offset_seconds:.4f} s, {drift_ppm:.2f} ppm".format(**report["files"][1])
        print(f"{family}-{k}: aligned {before:.1f} dB, apart {after:.1f} dB,", end=" ")
        print(f"{after - before:+.1f}; found {found}")


def measure(bench: Bench, mixes: list[np.ndarray], minutes: int, label: str) -> None:
    """Cleans a file per microphone that goes round the mixes, and prints what it took."""
    paths = [bench.work / f"track{m}.wav" for m in range(mixes[0].shape[1])]
    samples = minutes * 60 * RATE
    for m, path in enumerate(paths):
        with sf.SoundFile(path, "w", RATE, 1, "PCM_24" if len(paths) == 2 else "PCM_16") as file:
            for n, start in enumerate(range(0, samples, len(mixes[0]))):
                file.write(mixes[n % len(mixes)][: samples - start, m])
    timed = [sys.executable, "-c", STOPWATCH, *bench.command(paths, "--quiet")]
    seconds, cpu, peak = map(float, subprocess.check_output(timed).split())
    pace = f"{seconds:.1f} s, {60 * minutes / seconds:.0f} x real time, {cpu:.1f} CPU s"
    print(f"{label}, {minutes} min: {pace}, {peak / 1e6:.0f} MB", flush=True)
    shutil.rmtree(bench.work / "out")
    for path in paths:
        path.unlink()


def speed(bench: Bench) -> None:
    for family in ("podcast", "sway"):
        measure(bench, [bench.full_band(family, k)[0] for k in (0, 3)], 60, family)


def memory2(bench: Bench) -> None:
    for minutes in (18, 180):
        measure(bench, [bench.full_band("podcast", k)[0] for k in (0, 3)], minutes, "2 microphones")


def memory8(bench: Bench) -> None:
    mix = bench.full_band("table", 0)[0]
    for minutes in (18, 180):
        measure(bench, [mix], minutes, "8 microphones")


PARTS = {part.__name__: part for part in (joined, drift, speed, memory2, memory8)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--work", type=Path, default=Path("target/long"), help="needs 20 GB")
    parser.add_argument("--unbraid", type=Path, default=Path("target/release/unbraid"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", choices=PARTS)
    args = parser.parse_args()
    for name in args.only or PARTS:
        PARTS[name](Bench(args.unbraid, args.corpus, args.work, args.seed))


if __name__ == "__main__":
    main()
