"""What the tests of the built Unbraid.vst3 share."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", "target")).resolve()
PLUGIN = str(TARGET / "bundled/Unbraid.vst3")
RATE = 44100


def difference_db(truth, other):
    return 10 * np.log10(((truth - other) ** 2).sum() / (truth**2).sum() + 1e-30)


@pytest.fixture(scope="session")
def images():
    """Two noises that come and go, each heard late and weaker in the other's microphone."""
    rng = np.random.default_rng(0)
    levels = (rng.random((2, 64)) ** 4).repeat(RATE // 4, 1)
    first, second = 0.1 * rng.normal(size=levels.shape) * levels
    return np.float32([[first, 0.4 * np.roll(first, 90)], [0.4 * np.roll(second, 70), second]])


@pytest.fixture(scope="session")
def stems(images, tmp_path_factory):
    """What `unbraid separate --live` makes of their mix."""
    folder = tmp_path_factory.mktemp("command")
    sf.write(folder / "mix.wav", images.sum(0).T, RATE, "FLOAT")
    command = [TARGET / "release/unbraid", "separate", folder / "mix.wav", "--live"]
    subprocess.run(command, check=True)
    return np.stack([sf.read(folder / f"mix.source{n}.wav")[0].T for n in (1, 2)])
