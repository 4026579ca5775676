"""Fail if any family has lost gain since `gains.json` was recorded."""

import json
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

import methods
import mono
import numpy as np
import score
from scenes import FAMILIES

RECORD = Path(__file__).parent / "gains.json"
MOST_LOSS_DB = 0.2
LIVE_SKIP_SECONDS = 10


def gains(command: str, folder: Path) -> Iterator[tuple[str, float]]:
    """`auto` on every family, for files and live, and each other method on one that suits it."""

    def gain(family: str, options: str, skip_seconds: float = 0) -> float:
        words = " separate {mix} --out {out} --sources {sources} --quiet "
        run = shlex.quote(command) + words + options
        scenes = folder.glob(f"{family}-*")
        return float(np.mean([score.run_scene(scene, run, skip_seconds)[0] for scene in scenes]))

    for family in FAMILIES:
        yield f"{family}, auto", gain(family, "")
        if family in mono.FAMILIES:
            yield f"{family}, examples", mono.measure(command, folder, family, "auto", 2)[0].mean()
            yield (
                f"{family}, live",
                mono.measure(command, folder, family, "auto --live", 2)[0].mean(),
            )
        else:
            yield f"{family}, live", gain(family, "--live", LIVE_SKIP_SECONDS)
    for method in json.loads(subprocess.check_output([command, "methods", "--json"]))[1:]:
        family = methods.MIXINGS[method["mixing"]][0]
        yield f"{family}, {method['name']}", gain(family, f"--method {method['name']}")


def check(gains: Iterable[tuple[str, float]], seed: int, record: bool) -> bool:
    """Whether nothing was lost. With `record`, what is measured becomes the figure to keep."""
    seeds = json.loads(RECORD.read_text(encoding="utf-8"))
    recorded, measured, held = seeds.get(str(seed), {}), {}, True
    print(f"\n{'dB of SDR gain':24} {'now':>6} {'recorded':>9}")
    for name, gain in gains:
        measured[name] = round(gain, 2)
        kept = name in recorded and gain >= recorded[name] - MOST_LOSS_DB
        verdict = "" if kept else "LOST" if name in recorded else "NOT RECORDED"
        print(f"{name:24} {gain:6.2f} {recorded.get(name, np.nan):9.2f}  {verdict}", flush=True)
        held &= kept
    if record:
        seeds[str(seed)] = recorded | measured
        RECORD.write_text(json.dumps(seeds, indent=2) + "\n", encoding="utf-8")
    return held or record
