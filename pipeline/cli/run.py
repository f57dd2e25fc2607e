"""`cabinsight run`."""

import logging
import os
import signal
import sys
import threading

from pipeline.cli.options import ConfigFiles, set_up
from pipeline.errors import InputError

log = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def run(config_files: ConfigFiles = None) -> None:
    """Run the daemon: cameras to counts, incidents and captions, over MQTT."""
    if not config_files:
        raise InputError("run needs --config FILE")
    for number in STOP_SIGNALS:  # While models load there is nothing to save, and no reason to wait.
        signal.signal(number, lambda *_: sys.exit(0))

    from pipeline.daemon.service import Daemon, DaemonError
    from pipeline.inference.opening import open_detector

    config = set_up(config_files, live=True, captions=True)
    daemon = Daemon(config, open_detector(config.detector, proves=True))
    stop = threading.Event()
    for number in STOP_SIGNALS:
        # A handler runs on the main thread, which may hold the event's own lock at that moment.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    status = 0
    try:
        daemon.run(stop)
    except DaemonError as error:
        log.critical("Stopping for a restart, because %s", error)
        status = 1
    # Everything is saved. A thread stuck in FFmpeg or a GPU driver must not hold up or crash the exit.
    logging.shutdown()
    os._exit(status)
