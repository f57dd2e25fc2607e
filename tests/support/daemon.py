"""`cabinsight run` as a real process."""

import contextlib
import os
import subprocess
import sys
import threading

import yaml

from tests.support.parts import CABINSIGHT, ROOT

_NORMAL_PRIORITY = """
import functools, os
from pipeline import cli
from pipeline.captions import service

os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
service.setup_of = functools.partial(service.setup_of, low_priority=False)
cli.main()
"""
CAPTIONING_CABINSIGHT = [sys.executable, "-c", _NORMAL_PRIORITY]
"""Its captioner does not wait for idle CPU time, of which parallel tests leave none."""


def write_config(folder, broker_url, cameras, **sections):
    """`cameras` maps each name to a source, or to a camera's keys. The captioner is off unless given."""
    listed = [
        {"name": name} | (camera if isinstance(camera, dict) else {"source": str(camera)})
        for name, camera in cameras.items()
    ]
    config = {
        "state_dir": str(folder / "state"),
        "mqtt": {"url": broker_url},
        "captioner": {"backend": "none"},
        "cameras": listed,
    }
    path = folder / "config.yaml"
    path.write_text(yaml.safe_dump(config | sections))
    return path


@contextlib.contextmanager
def running_daemon(config, command=(*CABINSIGHT, "run", "--config"), **environment):
    """Its log goes beside the configuration, as `daemon.log`."""
    log_path = config.with_name("daemon.log")
    with log_path.open("a") as log:
        process = subprocess.Popen([*command, config], stderr=log, cwd=ROOT, env=os.environ | environment)
    try:
        yield process
    except BaseException:
        print(log_path.read_text())
        raise
    finally:
        process.terminate()
        try:
            process.wait(30)
        finally:
            process.kill()


@contextlib.contextmanager
def on_a_thread(daemon):
    """A `Daemon` in this process, which starts sooner and can be given a faulty part."""
    stop = threading.Event()
    thread = threading.Thread(target=daemon.run, args=[stop], daemon=True)
    thread.start()
    try:
        yield daemon
    finally:
        stop.set()
        thread.join()
