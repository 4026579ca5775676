"""The built Unbraid.vst3 in pedalboard, against the built command."""

import numpy as np
import pedalboard
import pytest
from conftest import PLUGIN, RATE, difference_db


def load(**parameters):
    return pedalboard.load_plugin(PLUGIN, parameters)


@pytest.mark.parametrize("block", [64, 8192])
def test_sources_are_separated_and_match_the_command(images, stems, block):
    for n, image in enumerate(images):
        stem = load(source=str(n + 1))(images.sum(0), RATE, buffer_size=block)
        assert difference_db(image[:, 10 * RATE :], stem[:, 10 * RATE :]) < -20
        assert difference_db(stems[n], stem) < -100


def test_a_four_channel_track_is_cleaned(images):
    track = np.pad(images.sum(0), ((1, 1), (0, 0)))
    output = load(source="De-bleed")(track, RATE)[:, 10 * RATE :]
    assert difference_db(images[[0, 1], [0, 1], 10 * RATE :], output[1:3]) < -20
    assert not output[[0, 3]].any()


def test_mono_audio_passes_through(images):
    track = images.sum(0)[:1]
    assert np.array_equal(load()(track, RATE), track)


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
