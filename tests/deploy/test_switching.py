"""Trials, rollbacks and power cuts, on real files. What a version does once started is scripted."""

import itertools
import json
import sys
from types import SimpleNamespace

import pytest

from pipeline.durable import write_durably
from pipeline.errors import InputError
from pipeline.rollout import switching
from pipeline.rollout.layout import Layout, link_durably
from pipeline.rollout.service import Process, Service
from pipeline.rollout.status import describe, parse
from pipeline.rollout.switching import MOST_TRIALS, RolledBackError, Switch
from tests.support.cuts import is_cut_short
from tests.support.parts import ROOT

UNIT = (ROOT / "deploy/cabinsight.service").read_text()
WELL = {"broker": True, "outbox": True, "cameras": True, "camera front": True, "camera rear": False}


class Scripted(Service):
    """A version's `script` gives its state and parts, and the word in the settings that it refuses."""

    def __init__(self, layout):
        super().__init__(layout)
        self.running, self.pids = layout.root / "running", itertools.count()

    def write_settings(self, path, content):
        write_durably(path, content)

    def check_accepts(self, version, configs):
        if any(script_of(version).get("refuses", "\0") in path.read_text() for path in configs):
            raise InputError(f"{version.name} refuses the configuration")

    def is_wanted(self):
        return True

    def stop(self):
        self.running.unlink(missing_ok=True)

    def start(self):
        self.running.write_text(self._layout.current.name)

    def process(self):
        script = script_of(self._layout.current)
        pid = next(self.pids) if script.get("crashes") else 1
        return Process(script.get("state", "active"), str(pid), parse(describe(script.get("parts", WELL))))


def script_of(version):
    return json.loads((version / "script").read_text())


class Bus:
    """It begins with version `b` in use, and `a` before it."""

    def __init__(self, root, **script):
        self.layout = layout = Layout(root)
        self.config = layout.settings / "config.yaml"
        write_durably(self.config, b"old settings")
        write_durably(layout.units / "cabinsight.service", self.unit("b"))
        link_durably(layout.programs / "previous", self.version("a", **script))
        link_durably(layout.programs / "current", self.version("b", **script))
        self.service = Scripted(layout)
        self.service.start()
        self.switch = Switch(layout, self.service)

    def unit(self, name):
        return f"{UNIT.replace('/etc/cabinsight', str(self.layout.settings))}# {name}".encode()

    def version(self, name, **script):
        folder = self.layout.versions / name
        write_durably(folder / "script", json.dumps(script).encode())
        (folder / "cabinsight.service").write_bytes(self.unit(name))
        (folder / "install.pyz").touch()
        return folder

    def upgrade(self, version, settings=None, ignored=()):
        return self.switch.upgrade(version, {"config.yaml": settings} if settings else {}, 300, ignored)

    @property
    def state(self):
        """The version that runs, its settings, and the version to go back to."""
        name = self.layout.current.name
        assert (self.layout.units / "cabinsight.service").read_bytes() == self.unit(name)
        assert self.service.running.read_text() == name
        assert not self.layout.journal.exists()
        return name, self.config.read_text(), self.layout.previous.name


@pytest.fixture(autouse=True)
def _quick_trials(monkeypatch):
    slept_s = []
    monkeypatch.setattr(
        switching, "time", SimpleNamespace(sleep=slept_s.append, monotonic=lambda: sum(slept_s))
    )
    monkeypatch.setattr("os.fsync", lambda _: None)  # No real power is cut, and a busy disk takes its time.


def test_a_healthy_version_stays_and_only_then_is_the_oldest_removed(tmp_path):
    bus = Bus(tmp_path)
    new = bus.version("new")
    assert "It is healthy" in bus.upgrade(new, b"new settings")
    assert bus.state == ("new", "new settings", "b")
    assert not (bus.layout.versions / "a").exists()
    assert "Nothing to do" in bus.upgrade(new, b"new settings")
    bus.upgrade(new, b"newer settings")
    assert bus.state == ("new", "newer settings", "b")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ({"parts": WELL | {"camera front": False}}, "camera front did not work"),
        ({"parts": WELL | {"broker": False}}, "broker did not work"),
        ({"parts": {}}, "not running steadily"),
        ({"state": "activating"}, "not running steadily"),
        ({"crashes": True}, "not running steadily"),
        ({"state": "failed"}, "stopped for good"),
    ],
)
def test_an_unhealthy_version_is_rolled_back_with_its_settings(tmp_path, script, reason):
    bus = Bus(tmp_path)
    with pytest.raises(RolledBackError, match=reason):
        bus.upgrade(bus.version("new", **script), b"new settings")
    assert bus.state == ("b", "old settings", "a")
    assert not (bus.layout.versions / "new").exists()


def test_after_a_service_that_says_nothing_of_its_parts_all_must_work_unless_ignored(tmp_path):
    bus, offline = Bus(tmp_path, parts={}), WELL | {"broker": False}
    with pytest.raises(RolledBackError, match="broker did not work"):
        bus.upgrade(bus.version("new", parts=offline))
    bus.upgrade(bus.version("new", parts=offline), ignored=["broker"])
    assert bus.state[0] == "new"


def test_every_file_that_the_unit_names_is_checked(tmp_path):
    bus = Bus(tmp_path)
    second = bus.config.with_name("this bus.yaml")
    second.write_text("typo")
    command = f'/usr/bin/env cabinsight run --config {bus.config} \\\n  "--config={second}"'
    drop_in = bus.layout.units / "cabinsight.service.d/override.conf"
    write_durably(drop_in, f"[Service]\nExecStart=\nExecStart={command}\n".encode())
    with pytest.raises(InputError, match="new refuses the configuration"):
        bus.upgrade(bus.version("new", refuses="typo"))
    with pytest.raises(InputError, match=r"reads config\.yaml, this bus\.yaml, and no file named other"):
        bus.switch.upgrade(bus.layout.current, {"other": b""}, 1, ())
    assert bus.state == ("b", "old settings", "a")


def test_going_back_by_hand_finds_the_version_and_settings_that_it_accepts(tmp_path):
    bus = Bus(tmp_path, refuses="new key")
    bus.switch.roll_back()
    assert bus.layout.current.name == "a"
    bus.switch.roll_back()
    bus.upgrade(bus.version("new"), b"new key")
    bus.switch.roll_back()
    assert bus.state == ("b", "old settings", "new")


@pytest.mark.parametrize("healthy", [True, False])
def test_a_power_cut_at_any_step_leaves_one_working_version(tmp_path, healthy):
    def calmly(action, *arguments):
        try:
            action(*arguments)
        except RolledBackError:
            assert not healthy

    outcomes = set()
    for step in itertools.count():
        bus = Bus(tmp_path / str(step))
        new = bus.version("new", **({} if healthy else {"crashes": True}))
        was_cut = is_cut_short(lambda bus=bus, new=new: calmly(bus.upgrade, new, b"new settings"), step)
        assert script_of(bus.layout.current) is not None
        if bus.layout.journal.exists():
            assert (bus.layout.units / "multi-user.target.wants/cabinsight-resume.service").exists()
            assert bus.layout.installer.exists()
        bus.service.start()
        calmly(bus.switch.resume)
        outcomes.add(bus.state)
        if not was_cut:
            break
    assert outcomes == {("b", "old settings", "a"), *[("new", "new settings", "b")] * healthy}
    assert step > 30


def test_a_version_that_keeps_taking_the_computer_down_is_given_up(tmp_path, monkeypatch):
    bus = Bus(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Switch, "_watch", lambda *_: sys.exit())
        for attempt in (lambda: bus.upgrade(bus.version("new")), *[bus.switch.resume] * (MOST_TRIALS - 1)):
            with pytest.raises(SystemExit):
                attempt()
    with pytest.raises(RolledBackError, match="interrupted 3 times"):
        bus.switch.resume()
    assert bus.state == ("b", "old settings", "a")


@pytest.mark.parametrize(("text", "message"), [('{"format": 2}', "has format 2"), ('{"form', "is damaged")])
def test_a_journal_that_is_not_understood_is_refused_and_left_alone(tmp_path, text, message):
    bus = Bus(tmp_path)
    write_durably(bus.layout.journal, text.encode())
    with pytest.raises(InputError, match=message):
        bus.switch.resume()
    assert (bus.layout.journal.read_text(), bus.layout.current.name) == (text, "b")


def test_settings_that_were_saved_without_a_format_are_still_used(tmp_path):
    bus = Bus(tmp_path, refuses="new key")
    bus.upgrade(bus.version("new"), b"new key")
    bus.layout.saved_settings(bus.layout.previous).write_text(json.dumps({str(bus.config): "as it was"}))
    bus.switch.roll_back()
    assert bus.state == ("b", "as it was", "new")
