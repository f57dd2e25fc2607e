"""Going from one version and its settings to another, and back if that is not healthy.

The whole plan is written to a journal first, and every step may be repeated. So after a power cut, or if the
installer is killed, `resume` reads the journal and takes the same steps again.
"""

import json
import time
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pipeline.durable import sync_folder, write_durably
from pipeline.errors import InputError
from pipeline.rollout.archive import UNIT
from pipeline.rollout.layout import Layout, link_durably
from pipeline.rollout.service import Service
from pipeline.rollout.status import ALL_PARTS

FORMAT_VERSION = 1  # Of the journal, and of a version's saved settings.
STEADY_S = 60.0  # Longer than the daemon takes to give up on a hung detector.
POLL_S = 2.0
MOST_TRIALS = 3  # A version that takes the whole computer down never gets to the end of one.

Settings = dict[str, str]
"""Each file's bytes as Latin-1, by its path."""


class RolledBackError(InputError):
    exit_status = 1


@dataclass
class Journal:
    new: str
    old: str
    """The same as `new` for a first installation, and where only the settings change."""
    new_settings: Settings
    old_settings: Settings
    restart: bool
    required: list[str] | None
    """The parts that must work. None for a switch without a trial."""
    patience_s: float
    trials: int = 0
    failure: str | None = None
    """Once it is set, the switch is rolled back."""


class Switch:
    def __init__(self, layout: Layout, service: Service) -> None:
        self._layout, self._service = layout, service

    def upgrade(
        self, new: Path, given: Mapping[str, bytes], patience_s: float, ignored: Collection[str]
    ) -> str:
        """`given` replaces configuration files, by their names. Returns what was done."""
        old, service = self._layout.current, self._service
        settings = self._changes(new, given)
        self._check(new, settings)
        if new == old and not settings:
            return f"Nothing to do: {new.name} is in use already."
        required = None
        if old and service.is_wanted():
            before = service.process()
            parts = before.parts if before.state == "active" else {}
            working = [part for part, works in parts.items() if works] if parts else ALL_PARTS
            required = [part for part in working if part not in ignored]
            self._warn_if_no_way_back(old)
        return self._begin(new, settings, required, patience_s)

    def roll_back(self) -> str:
        """With today's settings if that version takes them, and otherwise with those that it last had."""
        previous = self._layout.previous
        settings: Settings = {}
        if previous is None:
            raise InputError("there is no earlier version to go back to")
        try:
            self._check(previous, settings)
        except InputError:
            if not (saved := self._layout.saved_settings(previous)).exists():
                raise
            settings = _load(saved)
            self._check(previous, settings)
            print(f"{previous.name} refuses today's settings, so it gets those that it last had.")
        return self._begin(previous, settings, None, 0)

    def resume(self) -> str | None:
        """Carry on with the journal, if there is one. Raises RolledBackError if that ends in going back."""
        layout = self._layout
        if not layout.journal.exists():
            return None
        journal = Journal(**_load(layout.journal))
        new, old = Path(journal.new), Path(journal.old)
        if journal.required is not None and not journal.failure:
            journal.trials += 1
            if journal.trials > MOST_TRIALS:
                journal.failure = f"its trial was interrupted {MOST_TRIALS} times"
            _save(layout.journal, asdict(journal))
        if not journal.failure:
            journal.failure = self._try(journal)
        if journal.failure:
            _save(layout.journal, asdict(journal))
            self._apply(old, journal.old_settings, journal.restart)
            self._close()
            raise RolledBackError(f"Rolled back to {old.name}, since {new.name} failed: {journal.failure}.")
        if new != old:
            link_durably(layout.programs / "previous", old)
        self._service.take_installer(new)
        self._close()
        verdict = "The service was not tried" if journal.required is None else "It is healthy"
        return f"Switched to {new.name}. {verdict}."

    def _begin(self, new: Path, settings: Settings, required: list[str] | None, patience_s: float) -> str:
        layout, service, old = self._layout, self._service, self._layout.current
        layout.private.mkdir(mode=0o700, exist_ok=True)
        present = self._read(old or new)
        if old and old != new:
            _save(layout.saved_settings(old), present)
        if not layout.installer.exists():
            service.take_installer(new)
        replaced = {path: text for path, text in present.items() if path in settings}
        restart = old is not None and service.is_wanted()
        journal = Journal(str(new), str(old or new), settings, replaced, restart, required, patience_s)
        _save(layout.journal, asdict(journal))
        service.stand_by()
        return self.resume() or ""

    def _try(self, journal: Journal) -> str | None:
        """Why the new version can't stay, if it can't."""
        if journal.required is None:
            self._apply(Path(journal.new), journal.new_settings, journal.restart)
            return None
        try:
            self._apply(Path(journal.new), journal.new_settings, journal.restart)
            return self._watch(journal.required, journal.patience_s)
        except (InputError, OSError) as error:
            return str(error)

    def _watch(self, required: Collection[str], patience_s: float) -> str | None:
        started_s = steady_since_s = time.monotonic()
        pid = None
        while True:
            time.sleep(POLL_S)
            process, now_s = self._service.process(), time.monotonic()
            if process.state == "failed":
                return "it stopped for good; see `journalctl -u cabinsight`"
            if process.pid != pid or process.state != "active" or not process.parts:
                pid, steady_since_s = process.pid, now_s
            down = [part for part in required if process.parts.get(part) is False]
            if now_s - steady_since_s >= STEADY_S and not down:
                return None
            if now_s - started_s >= patience_s:
                problem = f"{', '.join(down)} did not work" if down else "it was not running steadily"
                return f"{problem} after {patience_s:.0f} s"

    def _apply(self, version: Path, settings: Settings, restart: bool) -> None:
        layout, service = self._layout, self._service
        if restart:
            service.stop()
        for path, text in settings.items():
            service.write_settings(Path(path), text.encode("latin-1"))
        link_durably(layout.programs / "current", version)
        link_durably(layout.command, layout.programs / "current/bin/cabinsight")
        write_durably(layout.units / UNIT, (version / UNIT).read_bytes())
        service.reload()
        if restart:
            service.start()

    def _changes(self, version: Path, given: Mapping[str, bytes]) -> Settings:
        paths = {path.name: path for path in self._service.config_files(version)}
        if unknown := given.keys() - paths.keys():
            raise InputError(f"the service reads {', '.join(paths)}, and no file named {min(unknown)}")
        present = self._read(version)
        wanted = {str(paths[name]): content.decode("latin-1") for name, content in given.items()}
        return {path: text for path, text in wanted.items() if present.get(path) != text}

    def _check(self, version: Path, settings: Settings) -> None:
        """Each new file is tried beside the one that it replaces, since it may name files in that folder."""
        files = self._service.config_files(version)
        drafts = {path: path.with_name(f"{path.name}.next") for path in files if str(path) in settings}
        try:
            for path, draft in drafts.items():
                self._service.write_settings(draft, settings[str(path)].encode("latin-1"))
            self._service.check_accepts(version, [drafts.get(path, path) for path in files])
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)

    def _warn_if_no_way_back(self, old: Path) -> None:
        try:
            self._check(old, {})
        except InputError as error:
            print(f"Warning: a rollback could not start, since {error}\nGive new settings with --settings.")

    def _read(self, version: Path) -> Settings:
        files = self._service.config_files(version)
        return {str(path): path.read_bytes().decode("latin-1") for path in files if path.exists()}

    def _close(self) -> None:
        self._layout.journal.unlink()
        sync_folder(self._layout.private)
        self._layout.prune()


def _save(path: Path, content: Mapping[str, Any]) -> None:
    write_durably(path, json.dumps({"format": FORMAT_VERSION, **content}).encode())


def _load(path: Path) -> dict[str, Any]:
    """The file's content, without its `format`. One that names none has format 1."""
    try:
        content = dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError):
        raise InputError(f"{path} is damaged. Delete it, and install the bundle again") from None
    if (found := content.pop("format", 1)) != FORMAT_VERSION:
        raise InputError(f"{path} has format {found}: use the install.pyz of the newest bundle")
    return content
