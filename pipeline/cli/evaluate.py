"""`cabinsight evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import ConfigFiles, set_up


def evaluate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of recordings with a truth.json.")],
    config: ConfigFiles = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Only names that start with or match this. Can be repeated."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every file's scores.")] = False,
) -> None:
    """Measure accuracy against the labels in DIR/truth.json."""
    from rich.console import Console
    from rich.progress import track

    from pipeline.evaluation.runner import score_files
    from pipeline.evaluation.summary import summarise
    from pipeline.evaluation.tables import tables
    from pipeline.evaluation.truth import read_truth
    from pipeline.inference.opening import open_detector

    settings = set_up(config)
    truths = read_truth(folder, only or ())
    detector = open_detector(settings.detector)
    progress = Console(stderr=True)
    scores = track(
        score_files(folder, truths, detector, config or ()),
        "Analysing",
        total=len(truths),
        console=progress,
        transient=True,
        disable=not progress.is_terminal,
    )
    summary = summarise(dict(scores))
    if as_json:
        print(json.dumps(asdict(summary), indent=2))
    else:
        Console(highlight=False).print(tables(summary))
