"""`clean` on the rendered takes and the real ones, and the limits that it must keep to."""

import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import judge
import numpy as np
import played
from takes import FAMILIES

# Whatever the gain: no track gets worse, in all, in any second or octave, or at its loud moments.
LEAST = {"worst": -1.0, "kept": -5.0}
MOST = {"harm": 6.0, "dip": 4.0}
# Between strokes and notes there is no room tone to keep, only their ring.
NO_ROOM_TONE = ("drums", "kit", "vintage", "quartet", "stage")
MOST_LOUDEST_CHANGE_DB = 1.5


def families(command: str, takes: Path) -> Iterator[tuple[str, judge.Figures]]:
    run = shlex.quote(command) + " clean {tracks} --out {out} --quiet --threads 1"
    with ThreadPoolExecutor(2) as pool:
        for family in FAMILIES:
            folders = sorted(takes.glob(f"{family}-*"))
            results = pool.map(lambda take: judge.run_take(take, run, 0)[0], folders)
            yield family, judge.summary([row for rows in results for row in rows])


def faults(family: str, figures: judge.Figures) -> list[str]:
    found = [name for name, least in LEAST.items() if figures[name] < least]
    found += [name for name, most in MOST.items() if figures[name] > most]
    return [name for name in found if name != "dip" or family not in NO_ROOM_TONE]


def check_real(command: str, corpus: Path) -> bool:
    """Whether every real track's loudest moments stay."""
    held = True
    print(f"\n{'real take':28} {'loudest':>8} {'between':>8}")
    for take in sorted(corpus.glob("real/*")):
        tracks = sorted(take.iterdir())
        with tempfile.TemporaryDirectory() as out:
            subprocess.run([command, "clean", *tracks, "--out", out, "--quiet"], check=True)
            for track in tracks:
                loudest, between = played.changes(track, Path(out) / track.name)
                stays = abs(loudest) <= MOST_LOUDEST_CHANGE_DB
                name = f"{take.name}/{track.stem}"
                print(f"{name:28} {loudest:8.1f} {between:8.1f}  {'' if stays else 'HARMED'}")
                held &= stays
    return held


def check(command: str, takes: Path) -> tuple[dict[str, float], bool]:
    """Each family's gain, and whether all kept to the limits."""
    gains, held = {}, True
    print(f"\n{'clean, dB':12}", *(f"{name:>8}" for name in judge.SUMMARIES))
    for family, figures in families(command, takes):
        broken = faults(family, figures)
        row = " ".join(f"{figure:8.1f}" for figure in figures.values())
        print(f"{family:12} {row}  {' '.join(broken).upper()}", flush=True)
        held &= not broken
        if not np.isnan(figures["gain"]):
            gains[f"{family}, clean"] = figures["gain"]
    return gains, held
