"""`cabinsight bundle`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_config_path

from pipeline.cli.options import ConfigFiles, set_up
from pipeline.errors import InputError


class TorchBuild(StrEnum):
    XPU = "xpu"
    CPU = "cpu"


def bundle(
    output: Annotated[Path, typer.Option(metavar="FILE", help="The tar archive to write.")],
    config_files: ConfigFiles = None,
    since: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Leave out what this earlier bundle installed.")
    ] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An SSH key to sign with. Default: one of its own.")
    ] = None,
    torch: Annotated[
        TorchBuild | None, typer.Option(help="The build of PyTorch, if a model needs it. Default: CUDA.")
    ] = None,
) -> None:
    """Make one signed archive with the software and models that a vehicle needs."""
    from pipeline.cli.bundling import make_bundle
    from pipeline.rollout import signatures

    config = set_up(config_files)
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"--output {output} must name a file in a folder that exists")
    try:
        if key is None:
            key = user_config_path("cabinsight") / "bundle-key"
            if not key.exists():
                signatures.make_key(key)
                print(f"Made the signing key {key}. Keep it secret, and keep a copy: vehicles will trust it.")
        if not key.is_file():
            raise InputError(f"--key {key} was not found. Make one with `ssh-keygen -t ed25519 -f {key}`")
        print(make_bundle(config, output, key, since, torch))
    except OSError as error:
        raise InputError(f"{error.filename or output}: {error.strerror}") from None
    print(f"Signed with {key}")
