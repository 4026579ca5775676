"""The built Unbraid.vst3 in dawdreamer, which has sidechains and extra outputs."""

import dawdreamer
import numpy as np
import pytest
from conftest import PLUGIN, RATE, difference_db

LATENCY = RATE * 150 // 1000


class Project:
    def __init__(self, settings, block=512):
        self.engine = dawdreamer.RenderEngine(RATE, block)
        self.plugin = self.engine.make_plugin_processor("unbraid", PLUGIN)
        described = {each["name"]: each for each in self.plugin.get_parameters_description()}
        for name, text in settings.items():
            index, steps = described[name]["index"], described[name]["numSteps"]
            for step in range(steps):
                self.plugin.set_parameter(index, step / (steps - 1))
                if self.plugin.get_parameter_text(index) == text:
                    break
            assert self.plugin.get_parameter_text(index) == text

    def bounce(self, audio):
        """dawdreamer leaves the latency in, and has the buses' channels one after the other."""
        player = self.engine.make_playback_processor("player", np.float32(audio))
        self.engine.load_graph([(player, []), (self.plugin, ["player"])])
        self.engine.render((audio.shape[1] + LATENCY + 1) / RATE)
        return self.engine.get_audio()[:, LATENCY : LATENCY + audio.shape[1]]


@pytest.mark.parametrize("source", [1, 2])
def test_sources_match_the_command(images, stems, source):
    output = Project({"Source": str(source)}, block=100).bounce(images.sum(0))
    assert difference_db(stems[source - 1], output[:2]) < -100


def test_a_sidechain_cleans_the_track_with_no_parameter_touched(images, stems):
    project = Project({})
    assert project.plugin.enable_all_buses()
    output = project.bounce(images.sum(0)[[0, 0, 1, 1]])
    assert difference_db(stems[0][[0, 0]], output[:2]) < -100


def test_one_bounce_writes_all_stems(images, stems):
    project = Project({"Stem Buses": "On"})
    assert project.plugin.enable_all_buses()
    buses = project.bounce(images.sum(0)).reshape(5, 2, -1)
    assert difference_db(stems, buses[1:3]) < -100
    assert difference_db(images.sum(0), buses.sum(0)) < -100
    assert not buses[[0, 3, 4]].any()


def test_a_saved_project_separates_from_the_first_sample(images, tmp_path):
    teacher, reopened = Project({"Source": "2"}), Project({})
    teacher.bounce(images.sum(0))
    teacher.plugin.save_state(str(tmp_path / "state"))
    reopened.plugin.load_state(str(tmp_path / "state"))
    start = images[..., : 2 * RATE]
    assert difference_db(start[1], reopened.bounce(start.sum(0))[:2]) < -20
