"""The daemon as the system sees it: its user, its unit and its process."""

import contextlib
import pwd
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from pipeline.durable import write_durably
from pipeline.errors import InputError
from pipeline.rollout import status
from pipeline.rollout.archive import EXAMPLE, INSTALLER, UNIT
from pipeline.rollout.layout import USER, Layout, link_durably
from pipeline.rollout.programs import run

RESUMING_UNIT = "cabinsight-resume.service"
RESUMING_UNIT_TEXT = """\
[Unit]
Description=cabinsight: finish or undo an upgrade that was interrupted
ConditionPathExists={journal}
After=network.target

[Service]
Type=exec
ExecStart={installer} --resume

[Install]
WantedBy=multi-user.target
"""
DROP_IN_FOLDERS = ("usr/lib/systemd/system", "run/systemd/system", "etc/systemd/system")  # The last wins.
# Every release has these names, so that any version can be asked.
ACCEPTS = """
import sys
from pathlib import Path
from pipeline.config.loader import load_config
from pipeline.errors import InputError
try:
    load_config([Path(name) for name in sys.argv[1:]], live=False, captions=False)
except InputError as error:
    sys.exit(str(error))
"""


@dataclass(frozen=True)
class Process:
    state: str
    """systemd's word: `active`, `activating`, `failed` and so on."""
    pid: str
    parts: dict[str, bool]


class Service:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._has_systemd = (layout.root / "run/systemd/system").is_dir()

    def set_up(self, version: Path) -> None:
        """Make whatever is missing of the user, the folders and a first configuration."""
        layout = self._layout
        run("groupadd", "--force", "--system", "render")
        try:
            pwd.getpwnam(USER)
        except KeyError:
            home = "--home-dir", layout.state, "--shell", "/usr/sbin/nologin"
            run("useradd", "--system", "--user-group", *home, USER)
        run("usermod", "--append", "--groups", "video,render", USER)
        run("install", "-d", "-m", "700", "-o", USER, "-g", USER, layout.state, layout.state / "compiled")
        run("install", "-d", "-m", "750", "-g", USER, layout.settings)
        if not (first := layout.settings / "config.yaml").exists():
            # With the folder named, `cabinsight check` finds the saved zones outside the unit too.
            example = (version / EXAMPLE).read_bytes() + f"\nstate_dir: {layout.state}\n".encode()
            self.write_settings(first, example)

    def write_settings(self, path: Path, content: bytes) -> None:
        write_durably(path, content, mode=0o640, group=USER)

    def config_files(self, version: Path) -> list[Path]:
        """Those that the unit would name with this version, with the drop-ins of `systemctl edit`."""
        command = shlex.split(self._values(version, "ExecStart")[-1])
        words = [part for word in command for part in word.replace("--config=", "--config\0").split("\0")]
        return [self._layout.state / name for option, name in pairwise(words) if option == "--config"]

    def check_accepts(self, version: Path, configs: Sequence[Path]) -> None:
        """Raise unless the version loads these files, as the service's user and with its variables."""
        variables = [word for line in self._values(version, "Environment") for word in shlex.split(line)]
        for name in self._values(version, "EnvironmentFile"):
            with contextlib.suppress(OSError):
                lines = Path(name.removeprefix("-")).read_text().splitlines()
                variables += [line for line in lines if line.partition("=")[0].isidentifier()]
        unquoted = {name: value.strip("\"'") for name, _, value in map(_split, variables)}
        python = "runuser", "-u", USER, "--", version / "bin/python"
        failure = f"{version.name} refuses the configuration"
        run(*python, "-P", "-c", ACCEPTS, *configs, variables=unquoted, failure=failure)

    def is_wanted(self) -> bool:
        """Whether it runs or is meant to, and so has to be restarted."""
        if not self._has_systemd:
            return False
        shown = self._show("UnitFileState", "ActiveState")
        return shown["UnitFileState"] == "enabled" or shown["ActiveState"] != "inactive"

    def process(self) -> Process:
        shown = self._show("ActiveState", "MainPID", "StatusText")
        return Process(shown["ActiveState"], shown["MainPID"], status.parse(shown["StatusText"]))

    def stop(self) -> None:
        run("systemctl", "stop", UNIT)
        with contextlib.suppress(InputError):  # It has not failed, and is no longer loaded.
            run("systemctl", "reset-failed", UNIT)

    def start(self) -> None:
        run("systemctl", "start", "--no-block", UNIT)

    def reload(self) -> None:
        if self._has_systemd:
            run("systemctl", "daemon-reload")

    def take_installer(self, version: Path) -> None:
        layout = self._layout
        program = f"#!{Path(sys.executable).resolve()} -I\n".encode() + (version / INSTALLER).read_bytes()
        write_durably(layout.installer, program, mode=0o755)
        text = RESUMING_UNIT_TEXT.format(journal=layout.journal, installer=layout.installer)
        write_durably(layout.units / RESUMING_UNIT, text.encode())
        link_durably(layout.units / "multi-user.target.wants" / RESUMING_UNIT, layout.units / RESUMING_UNIT)

    def stand_by(self) -> None:
        """Start a second installer, which waits for the lock and so takes over if this one is killed."""
        self.reload()
        if self._has_systemd:
            run("systemctl", "start", "--no-block", RESUMING_UNIT)

    def _show(self, *properties: str) -> Mapping[str, str]:
        lines = run("systemctl", "show", "--property", ",".join(properties), UNIT).splitlines()
        return dict.fromkeys(properties, "") | {key: text for key, _, text in map(_split, lines)}

    def _values(self, version: Path, key: str) -> list[str]:
        values: list[str] = []
        for name, _, value in map(_split, self._unit_lines(version)):
            if name.strip() == key:  # An empty value forgets those before it.
                expanded = value.strip().replace("%E", "/etc").replace("%S", "/var/lib")
                values = [*values, expanded] if expanded else []
        return values

    def _unit_lines(self, version: Path) -> Iterator[str]:
        layout = self._layout
        folders = (layout.root / folder / f"{UNIT}.d" for folder in DROP_IN_FOLDERS)
        drop_ins = {path.name: path for folder in folders for path in folder.glob("*.conf")}
        for path in (version / UNIT, *(drop_ins[name] for name in sorted(drop_ins))):
            yield from path.read_text(errors="replace").replace("\\\n", " ").splitlines()


def _split(line: str) -> tuple[str, str, str]:
    return line.partition("=")
