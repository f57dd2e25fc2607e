import av
import cv2
import pytest

from pipeline.cabin.detection.requests import Tile
from pipeline.config.detector import DetectorSettings
from pipeline.inference.opening import open_detector
from pipeline.inference.tiles import detect_tiles
from pipeline.sources.frame import Frame
from tests.support.media import STREET


def test_a_dim_picture_gives_the_same_people(weights):
    detector, picture, region = open_detector(DetectorSettings()), cv2.imread(str(STREET)), Tile()
    bright, dim = (
        detect_tiles(detector, Frame(av.VideoFrame.from_ndarray(image, "bgr24"), 0.0), [region]).found[region]
        for image in (picture, picture // 3)
    )
    assert dim.confidence[:4] == pytest.approx(bright.confidence[:4], abs=0.05)
