"""The part of the accuracy gate that CI runs. `make accuracy` runs the whole."""

import pytest

from benchmarks.accuracy import figures, gate
from benchmarks.accuracy.clips import find_clips, is_in_part
from benchmarks.accuracy.replay import replay
from pipeline.analysis.steps import analyse
from pipeline.cabin.passengers.parameters import FITTED, chance
from pipeline.config.root import Config
from pipeline.inference.opening import open_detector
from pipeline.sources.recording import read_recording
from tests.support.media import ffmpeg
from tests.support.parts import shared
from training.fit_cabin import Examples, fit
from training.priors import PRIOR


@pytest.fixture(scope="module")
def results():
    clips = find_clips(shared("footage").parent)
    return [replay(clip, FITTED) for clip in clips if is_in_part(clip)]


@pytest.mark.timeout(900)
@pytest.mark.usefixtures("weights")
def test_no_figure_is_worse_than_the_committed_one(results):
    measured, committed = figures.figures(results), figures.committed("part")

    assert measured.keys() == committed.keys()
    assert not list(figures.regressions(measured, committed))


@pytest.mark.timeout(900)
@pytest.mark.usefixtures("weights")
def test_a_fit_explains_its_examples_better_than_the_weights_that_it_starts_from(results):
    examples = [each for result in results for each in result.examples.standing]

    def error(parameters):
        return sum(abs(chance(parameters.standing, evidence) - stands) for evidence, stands in examples)

    # By themselves: beside the counts, which weigh far more, a fit may give them up.
    assert error(fit([(Examples(standing=examples), 1)])) < error(PRIOR)
    assert gate.fit_to(results).person != PRIOR.person


def test_a_worse_figure_is_a_regression_in_either_direction():
    before = {"falls": {"falls": [19, 20], "false alarms": [0, 20], "wrongly ready": [0, 500]}}
    worse = {"falls": {"falls": [18, 20], "false alarms": [1, 20], "wrongly ready": [1, 500]}}

    assert (len(list(figures.regressions(worse, before))), list(figures.regressions(before, worse))) == (
        3,
        [],
    )


@pytest.mark.usefixtures("weights")
def test_someone_who_lies_on_the_floor_from_the_first_frame_is_down(tmp_path):
    picture = ffmpeg(
        "-sseof", -0.1, "-i", shared("footage/falls/gm-s2-fall-13.mp4"), "-frames:v", 1, tmp_path / "end.png"
    )
    noisy = "scale=640:-2,format=yuv420p,noise=alls=6:allf=t"
    video = ffmpeg("-loop", 1, "-framerate", 10, "-i", picture, "-t", 6, "-vf", noisy, tmp_path / "held.mp4")
    config = Config(cameras=[{}])

    steps = analyse(read_recording(video, config.cameras[0]), config, open_detector(config.detector))
    reports = [report for step in steps for report in step.reports]

    assert {report.lying for report in reports if report.type == "occupancy"} == {1}
    assert {report.kind for report in reports if report.type == "incident"} == {"person_down"}
