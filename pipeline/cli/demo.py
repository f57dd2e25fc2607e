"""`cabinsight demo`."""

import logging
import signal
from pathlib import Path
from typing import Annotated

import typer

from vlm.checkpoints import SMOLVLM


def demo(
    videos: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[VIDEO]...", help="Your own videos, one camera each, in place of the demo's."
        ),
    ] = None,
    stay: Annotated[
        bool, typer.Option("--stay", help="Play in a loop and keep the page up, until Ctrl-C.")
    ] = False,
    blur: Annotated[bool, typer.Option(help="Blur heads in the annotated video.")] = True,
    captioner: Annotated[
        str, typer.Option(metavar="MODEL", help="As `captioner.model`. `auto` may download 15 GB for a GPU.")
    ] = SMOLVLM,
) -> None:
    """Run the whole pipeline with no set-up, and show what an MQTT subscriber receives."""
    from pipeline.demo.show import run_demo
    from pipeline.logs import start_logging

    start_logging()
    for package in ("pipeline", "vlm"):  # The transcript shows the events instead.
        logging.getLogger(package).setLevel(logging.WARNING)
    logging.getLogger("vlm.downloads").setLevel(logging.INFO)
    for number in (signal.SIGINT, signal.SIGTERM):  # A shell's background job starts with SIGINT ignored.
        signal.signal(number, signal.default_int_handler)
    run_demo(videos or [], stay=stay, blur=blur, caption_model=captioner)
