"""The `cabinsight` command. Each sub-command imports its heavy parts when it runs."""

import io
import os
import sys
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli import analyze, bundle, caption, check, demo, evaluate, models, run, teaching
from pipeline.errors import InputError
from pipeline.version import software_version

BUNDLED_MODELS = Path(sys.prefix, "models")

app = typer.Typer(
    help="Passenger counts, fall alerts and captions from bus cameras, over MQTT.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # They would print local variables, and so passwords.
)
for command in (
    demo.demo,
    run.run,
    analyze.analyze,
    caption.caption,
    evaluate.evaluate,
    teaching.pick,
    teaching.label,
    teaching.teach,
    check.check,
    models.models,
    bundle.bundle,
):
    app.command()(command)
for entry_point in entry_points(group="cabinsight.commands"):
    app.command()(entry_point.load())


def _print_version(asked: bool) -> None:
    if asked:
        print(f"cabinsight {software_version()}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    if BUNDLED_MODELS.is_dir():  # They go with this version, so that a rollback brings back its own.
        os.environ["CABINSIGHT_MODELS"] = str(BUNDLED_MODELS)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Events are UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    try:
        app(prog_name="cabinsight")
    except InputError as error:
        print(f"cabinsight: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
