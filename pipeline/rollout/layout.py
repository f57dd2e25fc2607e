"""Where things lie on a vehicle."""

import shutil
from pathlib import Path

from pipeline.durable import sync_folder

USER = "cabinsight"


class Layout:
    def __init__(self, root: Path = Path("/")) -> None:
        self.root = root
        self.programs = root / "opt/cabinsight"
        self.versions = self.programs / "versions"
        self.private = self.programs / "private"
        """For root alone, since it holds copies of the settings."""
        self.journal = self.private / "switch.json"
        self.settings = root / "etc/cabinsight"
        self.keys = self.settings / "bundle-keys"
        self.state = root / "var/lib/cabinsight"
        self.units = root / "etc/systemd/system"
        self.command = root / "usr/local/bin/cabinsight"
        self.installer = root / "usr/local/sbin/cabinsight-install"

    @property
    def current(self) -> Path | None:
        return self._linked("current")

    @property
    def previous(self) -> Path | None:
        return self._linked("previous")

    def saved_settings(self, version: Path) -> Path:
        return self.private / f"settings-{version.name}.json"

    def prune(self) -> None:
        """Remove all but the version in use and the one before."""
        kept = {self.current, self.previous}
        for folder in list(self.versions.glob("*")):
            if folder not in kept:
                shutil.rmtree(folder)
                self.saved_settings(folder).unlink(missing_ok=True)

    def _linked(self, name: str) -> Path | None:
        link = self.programs / name
        target = self.programs / link.readlink() if link.is_symlink() and link.exists() else None
        return target if target and target.parent == self.versions else None


def link_durably(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    draft = link.with_name(f"{link.name}.new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)
    sync_folder(link.parent)
