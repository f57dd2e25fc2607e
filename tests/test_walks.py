"""The walks of docs/start.md, with their commands and files taken from the page.

Only what belongs to the reader's site is replaced: addresses, ports, /etc/mosquitto and a recording's length.
"""

import getpass
import itertools
import json
import os
import re
import shlex
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest
import yaml

from tests.support.broker import Mosquitto
from tests.support.media import ffmpeg
from tests.support.parts import CABINSIGHT, ROOT, free_port, is_listening, program, shared, wait_for
from tests.support.rtsp import MediaMtx

PAGE = (ROOT / "docs/start.md").read_text()
PRELUDE = f"""
cabinsight() {{ {shlex.join(CABINSIGHT)} "$@"; }}
apt() {{ :; }}
systemctl() {{ :; }}
mosquitto_passwd() {{ command mosquitto_passwd -b "$@" "$2-secret"; }}
"""
"""Nothing is installed or restarted, and nobody is there to type a password."""


def blocks(title, replacements):
    """The code blocks of one walk, in order."""
    [section] = re.findall(rf"^## {title}\n(.*?)(?=^## |\Z)", PAGE, re.DOTALL | re.MULTILINE)
    section = re.sub(
        "|".join(map(re.escape, replacements)) or "$^", lambda found: str(replacements[found[0]]), section
    )
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


class Terminal:
    def __init__(self, folder):
        for name in ("curl", "ffmpeg", "jq", "mosquitto_sub", "openssl"):
            program(name)
        self.folder, self._numbers = folder, itertools.count()
        own = {"PYTHONPATH": str(ROOT), "XDG_DATA_HOME": str(folder), "XDG_STATE_HOME": str(folder)}
        self._environment = os.environ | own

    def write(self, block):
        """A YAML block names its file in its first line."""
        (self.folder / block.split()[1]).write_text(block)

    def run(self, block):
        with self.running(block) as output:
            return output

    @contextmanager
    def running(self, block):
        """Gives the block's output. What it started with `&` runs until the context ends."""
        command = ["bash", "-e", "-o", "pipefail", "-c", PRELUDE + block]
        path = self.folder / f"stdout-{next(self._numbers)}"
        with path.open("w") as output:
            shell = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                start_new_session=True,
            )
        try:
            assert shell.wait() == 0, path.read_text()
            yield path.read_text()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


@pytest.fixture
def terminal(tmp_path, weights):
    return Terminal(tmp_path)


@pytest.fixture(scope="module")
def ride(tmp_path_factory):
    """Two passengers sit throughout."""
    path = tmp_path_factory.mktemp("ride") / "ride.mp4"
    small = "-vf", "fps=10,scale=960:-2", "-preset", "ultrafast", "-g", 10
    return ffmpeg("-t", 9, "-i", shared("footage/cabin/quiet.mp4"), *small, path)


@pytest.fixture
def camera(tmp_path, ride):
    with MediaMtx(tmp_path) as server:
        yield server.publish("sub", ride)


def one_bus(camera, broker_port):
    site = {"rtsp://camera.example/sub": camera, "1883": broker_port, "8080": free_port(), "-t 60": "-t 9"}
    return blocks("Put it on one bus", site), site["8080"]


def draw_and_export_zones(page_port, path):
    [drawn] = yaml.safe_load(shared("footage/cabin/quiet.yaml").read_text())["cameras"]
    with httpx.Client(base_url=f"http://127.0.0.1:{page_port}/page", trust_env=False) as page:
        [cabin] = page.get("/cameras").json()
        zones = cabin["zones"] | {"area": drawn["area"], "seats": drawn["seats"]}
        change = {"camera": "cabin", "revision": cabin["revision"], "zones": zones}
        page.put("/zones", json=[change]).raise_for_status()
        path.write_text(page.get("/zones.yaml").text)


def test_a_recording_is_counted_and_then_counted_with_its_suggested_seats(terminal, ride):
    first, again = blocks("Try it on a recording", {})
    (terminal.folder / "ride.mp4").symlink_to(ride)

    assert json.loads(terminal.run(first).splitlines()[-1])["sitting"] >= 1
    assert (terminal.folder / "seen.mp4").stat().st_size
    assert json.loads(terminal.run(again).splitlines()[-1])["seats_taken"]


def test_one_bus_is_checked_started_and_scored(terminal, camera, broker):
    (config, start, record, truth, score), page_port = one_bus(camera, broker.port)
    terminal.write(config)
    with terminal.running(start) as output:
        assert "0 failed" in output
        assert json.loads(output.splitlines()[-1])["vehicle"] == "bus-42"
        draw_and_export_zones(page_port, terminal.folder / "zones.yaml")
    assert yaml.safe_load((terminal.folder / "zones.yaml").read_text())["cameras"][0]["name"] == "cabin"

    terminal.run(record)
    (terminal.folder / "truth.json").write_text(truth)
    assert re.search(r"Sitting right +[1-9]", terminal.run(score))


def test_a_bus_reaches_the_depot_through_the_shipped_broker_configuration(terminal, camera, tmp_path):
    broker, etc, tls_port, depot_port = Mosquitto(tmp_path), tmp_path / "mosquitto", free_port(), free_port()
    site = {
        "depot.example": "localhost",
        "/etc/mosquitto": etc,
        "-o mosquitto": f"-o {getpass.getuser()}",
        "1883": broker.port,
        "8883": tls_port,
        "8090": depot_port,
        "FLEETS-PASSWORD": "fleet-secret",
        "BUS-PASSWORD": "bus-42-secret",
    }
    certificates, set_up, depot, config, connect, look = blocks("Connect a fleet", site)
    for folder in ("conf.d", "certs"):
        (etc / folder).mkdir(parents=True)
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    terminal.run(certificates + set_up)
    shipped = (etc / "conf.d/cabinsight.conf").read_text()
    shipped = shipped.replace("listener 8883", f"listener {tls_port} 127.0.0.1")
    shipped = shipped.replace("listener 1883", f"listener {broker.port}").replace("/etc/mosquitto", str(etc))
    broker.config.write_text(f"user {getpass.getuser()}\npersistence_location {etc}/\n{shipped}")
    terminal.write(one_bus(camera, free_port())[0][0])
    terminal.write(config)

    def counted():
        time.sleep(0.5)
        vehicle = json.loads(terminal.run(look))
        return vehicle["total"] and vehicle

    with broker, ExitStack() as programs:
        programs.enter_context(terminal.running(depot))
        wait_for(lambda: is_listening(depot_port))
        programs.enter_context(terminal.running(connect))
        assert wait_for(counted)["state"] == "online"
