"""The real daemon, with a viewer that notes each frame's age and times events from their frame."""

import json
import signal
import sys
import threading
import time
from pathlib import Path

from benchmarks.precision import use_32_bits
from pipeline.config.loader import load_config
from pipeline.daemon.service import Daemon
from pipeline.events.cabin import Door
from pipeline.inference.opening import open_detector
from pipeline.logs import start_logging

MARKER_INTERVAL_S = 0.5
MARKER = Door(door="marker", boardings=0, alightings=0, total_boardings=0, total_alightings=0)


class Probe:
    """A detection that decides an alert is rare, so now and then one sends a marker event by the same way."""

    def __init__(self, config):
        self.detections = []
        self.decided_s = {}
        self.daemon = Daemon(config, open_detector(config.detector), [self])
        self._marked_s = 0.0
        self._deciding = threading.local()

    def publish(self, event):
        if event.type == "door":
            self.decided_s[str(event.id)] = self._deciding.time_s

    def show(self, camera, frame, _people):
        now_s = time.monotonic()
        self.detections.append((camera, frame.time_s, now_s - frame.time_s))
        if now_s - self._marked_s >= MARKER_INTERVAL_S:
            self._marked_s, self._deciding.time_s = now_s, frame.time_s
            self.daemon._publish(MARKER)


def main(config_path):
    start_logging()
    use_32_bits()
    probe, stop = Probe(load_config([config_path])), threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=stop.set).start())
    probe.daemon.run(stop)
    notes = {"detections": probe.detections, "decided_s": probe.decided_s}
    config_path.with_name("probe.json").write_text(json.dumps(notes))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
