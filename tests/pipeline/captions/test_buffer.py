import io

import av
import numpy as np
import pytest
from PIL import Image

from pipeline.captions.buffer import KEPT_S, FrameBuffer
from pipeline.sources.frame import Frame

PIXELS = av.VideoFrame.from_ndarray(np.zeros((36, 64, 3), np.uint8))


def filled(buffer, camera_hz, from_s=0, to_s=30):
    for index in range(from_s * camera_hz, to_s * camera_hz):
        buffer.keep(Frame(PIXELS, index / camera_hz))
    return buffer.cut(from_s, to_s)


@pytest.mark.parametrize(("camera_hz", "kept_hz"), [(25, 10), (12, 10), (10, 10), (3, 3)])
def test_it_keeps_the_last_seconds_at_the_rate_asked_or_the_cameras(camera_hz, kept_hz):
    buffer = FrameBuffer()
    buffer.need("clips", 10, 32)
    shots = filled(buffer, camera_hz)
    assert len(shots) == pytest.approx(KEPT_S * kept_hz, abs=1)
    assert shots[-1].time_s >= 29.6


def test_it_serves_the_greediest_reader_and_keeps_nothing_for_none():
    buffer = FrameBuffer()
    assert not filled(buffer, 20, 0, 1)
    buffer.need("captions", 5, 48)
    buffer.need("clips", 10, 32)
    shots = filled(buffer, 20, 1, 2)
    assert (len(shots), Image.open(io.BytesIO(shots[0].jpeg)).size) == (10, (48, 27))
    buffer.need("captions", 5, 16)
    assert Image.open(io.BytesIO(filled(buffer, 20, 2, 3)[0].jpeg)).size == (32, 18)


def test_a_new_mask_covers_the_shots_from_before_it():
    buffer = FrameBuffer()
    buffer.need("clips", 10, 64)
    buffer.keep(Frame(av.VideoFrame.from_ndarray(np.full((36, 64, 3), 255, np.uint8)), 0))
    buffer.masks = (((0, 0), (0.5, 0), (0.5, 1), (0, 1)),)
    image = np.asarray(Image.open(io.BytesIO(buffer.cut(0, 1)[0].jpeg)))
    assert image[:, :30].max() < 20 < 235 < image[:, 36:].min()
