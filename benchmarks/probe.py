"""The real daemon, with a viewer that notes each frame's age and which frame decided each event."""

import json
import signal
import sys
import threading
import time
from pathlib import Path

from pipeline.config.loader import load_config
from pipeline.daemon.service import Daemon
from pipeline.detection import open_detector
from pipeline.logs import start_logging


class Probe:
    """A detector thread publishes what a frame decided, and then shows that frame."""

    def __init__(self):
        self.looks = []
        self.decided_s = {}
        self._published = {}

    def publish(self, event):
        self._published.setdefault(threading.get_ident(), []).append(str(event.id))

    def show(self, camera, frame, _people):
        self.looks.append((camera, frame.time_s, time.monotonic() - frame.time_s))
        self.decided_s |= dict.fromkeys(self._published.pop(threading.get_ident(), []), frame.time_s)


def main(config_path):
    start_logging()
    config, probe, stop = load_config([config_path]), Probe(), threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=stop.set).start())
    Daemon(config, open_detector(config.detector), [probe]).run(stop)
    notes = {"looks": probe.looks, "decided_s": probe.decided_s}
    config_path.with_name("probe.json").write_text(json.dumps(notes))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
