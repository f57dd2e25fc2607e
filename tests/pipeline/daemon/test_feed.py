import threading

from pipeline.config.cameras import Camera
from pipeline.daemon.feed import Feed
from tests.support.media import street_video


def test_a_saved_mask_holds_from_the_next_frame(tmp_path):
    source = str(street_video(tmp_path / "street.mp4", seconds=1))
    visible, stop = [], threading.Event()

    def on_frame(_camera, frame):
        visible.append(frame.grey(32).any())
        feed.camera = Camera(source=source, masks=[[(0, 0), (1, 0), (1, 1), (0, 1)]])
        if len(visible) == 2:
            stop.set()

    feed = Feed(Camera(source=source), on_frame)
    feed.run(stop)
    assert visible == [True, False]


def test_a_frame_that_raises_takes_only_its_camera_offline(tmp_path):
    stop = threading.Event()

    def on_frame(_camera, _frame):
        stop.set()
        raise IndexError

    feed = Feed(Camera(source=str(street_video(tmp_path / "street.mp4", seconds=1))), on_frame)
    feed.run(stop)
    assert (feed.state, feed.error) == ("offline", "a frame could not be processed (IndexError)")
