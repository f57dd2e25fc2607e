import av

from pipeline.daemon.frames import SHRUNK_PX, RecentFrames
from pipeline.sources.frame import Frame

MASK = ((0, 0), (0.5, 0), (0.5, 1), (0, 1))


def test_only_needed_frames_are_kept_and_late_ones_are_shrunk_with_their_masks():
    frames, white = RecentFrames(), av.VideoFrame(1920, 1080, "gray")
    white.planes[0].update(b"\xff" * white.planes[0].buffer_size)
    for time_s in (0, 1, 2, 3):
        frames.add(Frame(white, time_s, masks=(MASK,)), {0, 2, time_s})

    assert [frames.get(time_s) and max(frames.get(time_s).size) for time_s in range(4)] == [
        SHRUNK_PX,
        None,
        1920,
        1920,
    ]
    assert frames.get(0).image()[100, [10, -10], 0].tolist() == [0, 255]
