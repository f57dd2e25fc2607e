"""`cabinsight check`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import ConfigFiles
from pipeline.errors import InputError, writing_to

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


def check(
    config_files: ConfigFiles = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write versions, known answers, timings and memory as JSON."),
    ] = None,
) -> None:
    """Try the configuration, cameras, brokers, signals, models and devices, and say what to mend."""
    if not config_files:
        raise InputError("check needs --config FILE")

    from rich.console import Console
    from rich.text import Text

    from pipeline.checks.report import report_of
    from pipeline.checks.result import Result
    from pipeline.checks.trials import run_trials
    from pipeline.config.loader import load_config

    config = load_config(config_files)
    console = Console(markup=False, highlight=False, soft_wrap=True)
    results: list[Result] = []

    def save() -> None:
        """After every trial, so that a driver that hangs or crashes still leaves a report."""
        if report:
            with writing_to(report):
                report.write_text(report_of(results))

    if report and report.exists() and any(map(report.samefile, config_files)):
        raise InputError(f"--report would replace the configuration {report}")
    save()
    with console.status("Trying"):
        for result in run_trials(config):
            results.append(result)
            save()
            verdict = f"{result.verdict:<9}", _STYLES[result.verdict]
            console.print(Text.assemble(verdict, (f"{result.subject}: ", "bold"), result.found))
            if result.remedy:
                console.print(f"{'':<9}{result.remedy}")
    verdicts = Counter(result.verdict for result in results)
    console.print(f"\n{verdicts['ok']} ok, {verdicts['warning']} to look at, {verdicts['failed']} failed")
    if verdicts["failed"]:
        raise typer.Exit(1)
