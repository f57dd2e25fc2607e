"""What the daemon and its children try to reach, as the kernel sees it."""

import os
import re

import psutil

from tests.support.daemon import CAPTIONING_CABINSIGHT, running_daemon, write_config
from tests.support.media import ONE_MAN, street_video
from tests.support.parts import CACHE, program, wait_for
from tests.support.rtsp import MediaMtx

CAPTIONER = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
TRACED = "execve,connect,sendto,sendmsg,sendmmsg,getsockname"
ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\).*?"(.+?)"')
QUIETENING = ("CI", "DO_NOT_TRACK", "HF_HUB_", "TRANSFORMERS_", "YOLO_", "PYTEST_")
"""Libraries hold their telemetry back under variables that start so, and a vehicle sets none of them."""


def test_with_models_in_place_it_contacts_only_its_camera_and_broker(
    tmp_path, monkeypatch, weights, broker, subscriber
):
    """The weights are unconverted and the home is new, since a first run is when libraries call home."""
    models, trace = tmp_path / "models", tmp_path / "trace"
    models.mkdir()
    for part in (weights, weights.with_name("yolo11n.onnx"), CACHE / "models" / "hub"):
        (models / part.name).symlink_to(part)
    command = (
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        TRACED,
        "-o",
        trace,
        *CAPTIONING_CABINSIGHT,
        "run",
        "--config",
    )
    with MediaMtx(tmp_path) as server:
        source = server.publish("cabin", street_video(tmp_path / "street.mp4", seconds=20, filters=ONE_MAN))
        sections = {
            "captioner": {"model": CAPTIONER},
            "web": {"listen": "127.0.0.1:0"},
            "clips": {"keep": True},
        }
        config = write_config(tmp_path, broker.url, {"cabin": source}, **sections)
        for name in [name for name in os.environ if name.startswith(QUIETENING)]:
            monkeypatch.delenv(name)
        with running_daemon(config, command, CABINSIGHT_MODELS=str(models), HOME=str(tmp_path)) as tracer:
            try:
                wait_for(lambda: subscriber.events("occupancy", quality="good"), 280)
                wait_for(
                    lambda: any(e["captioner"]["state"] == "ready" for e in subscriber.events("health")), 280
                )
            finally:
                for daemon in psutil.Process(tracer.pid).children():
                    daemon.terminate()
    calls = trace.read_text()
    assert "detectors.conversion" in calls
    # paho wakes its own thread through a loopback connection to itself.
    own = {found for line in calls.splitlines() if "getsockname" in line for found in ADDRESS.findall(line)}
    named = {(str(port), "127.0.0.1") for port in (server.port, broker.port)}
    assert set(ADDRESS.findall(calls)) - own == named
