from pipeline.cabin.looks import Observation, Region
from pipeline.cabin.stills import ENLARGED, combine
from tests.support.stage import LIES, STANDS, detections, figure


def people(found):
    return combine(Observation(0.0, found)).found[Region()]


def test_faint_sightings_in_two_views_are_one_surer_person():
    faint = detections(figure(STANDS, 0.5), confidence=0.25)
    [confidence] = people({Region(): faint, Region(size_px=416): faint}).confidence
    assert confidence > 0.4


def test_a_turned_picture_adds_only_people_who_lie():
    lying = figure(LIES, 0.3)
    found = people({Region(): detections(), Region(turns=1): detections(lying, figure(STANDS, 0.8))})
    assert found.boxes.tolist() == detections(lying).boxes.tolist()


def test_the_enlarged_picture_adds_only_far_people():
    far = figure(STANDS, 0.3, height=0.15)
    found = people({Region(): detections(), ENLARGED: detections(far, figure(STANDS, 0.8))})
    assert found.boxes.tolist() == detections(far).boxes.tolist()
