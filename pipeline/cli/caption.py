"""`cabinsight caption`."""

import os
import sys
from typing import Annotated

import typer

from pipeline.cli.options import ConfigFiles, set_up
from pipeline.errors import InputError


def caption(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Clips or pictures: paths, http(s) or data URLs.")
    ],
    prompt: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What to ask about the end of each.")
    ] = None,
    config_files: ConfigFiles = None,
) -> None:
    """Describe clips or pictures with the captioner: one line for each, in order."""
    from pipeline.captions import moments
    from pipeline.captions.composing import Composer
    from pipeline.captions.fetch import setup_of
    from pipeline.captions.files import is_url, name_of, read_shots
    from pipeline.config.captioner import MAX_PROMPT_CHARACTERS
    from vlm.supervisor import Captioner
    from vlm.types import CaptionerError

    settings = set_up(config_files, captions=True).captioner
    if settings.backend == "none":
        raise InputError("`caption` needs a captioner, but `captioner.backend` is `none`")
    if prompt is not None and not 0 < len(prompt.strip()) <= MAX_PROMPT_CHARACTERS:
        raise InputError(f"--prompt must have 1 to {MAX_PROMPT_CHARACTERS} characters")
    for file in files:
        if not is_url(file) and not os.path.exists(file):  # noqa: PTH110 (Path raises for an over-long name)
            raise InputError(f"{file} does not exist")

    status = 0
    with Captioner(setup_of(settings, low_priority=False)) as captioner:
        composer = Composer(captioner)
        for file in files:
            try:
                shots = read_shots(file)
                words = (
                    composer.answer(moments.overview(shots), prompt) if prompt else composer.of_file(shots)
                )
                print(words.text if words.checked else f"Unchecked: {words.text}", flush=True)
                continue
            except InputError as error:
                status, problem = 2, str(error)
            except CaptionerError as error:
                if not captioner.has_been_ready:
                    raise InputError(str(error)) from None
                status, problem = max(status, 1), f"{name_of(file)}: {error}"
            print(f"cabinsight: {problem}", file=sys.stderr)
            if files[1:]:
                print(flush=True)  # Line N of the output still belongs to file N.
    raise typer.Exit(status)
