"""The built Unbraid.vst3 in pedalboard, against the built command."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pedalboard
import pytest
import soundfile as sf

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", "target"))
RATE = 44100


def load(**parameters):
    return pedalboard.load_plugin(str(TARGET / "bundled/Unbraid.vst3"), parameters)


def difference_db(truth, other):
    return 10 * np.log10(((truth - other) ** 2).sum() / (truth**2).sum() + 1e-30)


@pytest.fixture(scope="module")
def images():
    """Two noises that come and go, each heard late and weaker in the other's microphone."""
    rng = np.random.default_rng(0)
    levels = (rng.random((2, 64)) ** 4).repeat(RATE // 4, 1)
    first, second = 0.1 * rng.normal(size=levels.shape) * levels
    return np.float32([[first, 0.4 * np.roll(first, 90)], [0.4 * np.roll(second, 70), second]])


@pytest.mark.parametrize("block", [64, 8192])
def test_sources_are_separated_and_match_the_command(images, block, tmp_path):
    mix = images.sum(0)
    sf.write(tmp_path / "mix.wav", mix.T, RATE, "FLOAT")
    subprocess.run(
        [TARGET / "release/unbraid", "separate", tmp_path / "mix.wav", "--live"], check=True
    )
    for n, image in enumerate(images, 1):
        stem = load(source=str(n))(mix, RATE, buffer_size=block)
        assert difference_db(image[:, 10 * RATE :], stem[:, 10 * RATE :]) < -20
        assert difference_db(sf.read(tmp_path / f"mix.source{n}.wav")[0].T, stem) < -100


def test_defaults_return_the_input_at_the_reported_latency(images):
    plugin, mix = load(), images.sum(0)
    assert np.array_equal(plugin(mix, RATE), mix)
    assert 0 < plugin.reported_latency_samples <= 0.15 * RATE


@pytest.mark.parametrize("latency", ["Full", "Low"])
def test_a_saved_model_separates_from_the_first_sample(images, latency):
    teacher, reopened = load(source="2", latency=latency), load()
    teacher(images.sum(0), RATE)
    reopened.raw_state = teacher.raw_state
    start = images[..., : 2 * RATE]
    assert difference_db(start[1], reopened(start.sum(0), RATE)) < -20
