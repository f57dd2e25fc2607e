"""`cabinsight pick`, `label` and `teach`."""

import os
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import ConfigFiles, set_up
from pipeline.errors import writing_to

if TYPE_CHECKING:
    from pipeline.config.root import Config

CameraName = Annotated[
    str | None, typer.Option("--camera", metavar="NAME", help="The camera whose zones and masks apply.")
]
DatasetFolder = Annotated[Path, typer.Argument(metavar="DATASET", help="A folder in Ultralytics' format.")]


def pick(
    recordings: Annotated[
        list[Path], typer.Argument(metavar="RECORDING...", help="Videos, pictures or rides, earliest first.")
    ],
    output: Annotated[Path, typer.Option(metavar="DATASET", help="The folder to write, or to add to.")],
    config_files: ConfigFiles = None,
    camera: CameraName = None,
    count: Annotated[int, typer.Option(min=2, max=500, help="How many pictures, at most.")] = 40,
) -> None:
    """Choose the pictures of one camera that are most worth labelling, and guess their labels."""
    from pipeline.teaching import picking

    config = _config(config_files, camera)
    with writing_to(output):
        written = picking.pick(picking.find_recordings(recordings, config, camera), config, output, count)
    fewer = ", since the other frames are near copies" if written < count else ""
    print(f"Wrote {written} pictures to {output}{fewer}. Correct them with `cabinsight label {output}`.")


def label(
    dataset: DatasetFolder,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. Default: a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Correct a data set's labels on a local page."""
    from pipeline.teaching.dataset import read_dataset
    from pipeline.teaching.labelling import labelling_site

    site = labelling_site(read_dataset(dataset), port)
    site.start()
    print(f"Open {site.url} to label. Every change is saved; stop with Ctrl+C.", flush=True)
    if browser and {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        webbrowser.open(site.url)
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
    site.stop()


def teach(
    dataset: DatasetFolder,
    output: Annotated[Path, typer.Option(metavar="MODEL", help="The file to write.")],
    config_files: ConfigFiles = None,
    camera: CameraName = None,
    steps: Annotated[int, typer.Option(min=5, help="Of training. More take longer.")] = 800,
    device: Annotated[str, typer.Option(help="For training: auto, cpu, xpu or cuda.")] = "auto",
) -> None:
    """Fit a model for one camera, and say what it gained. Exits with 1, and writes none, if it is worse."""
    from pipeline.teaching.picking import one_camera
    from pipeline.teaching.teach import teach_camera

    config = one_camera(_config(config_files, camera), camera)
    if not teach_camera(dataset, output, config, steps, device):
        raise typer.Exit(1)


def _config(files: list[Path] | None, camera: str | None) -> "Config":
    """With the zones and masks that were saved on the vehicle's page."""
    from pipeline.config.saved_zones import with_saved_zones

    config = set_up(files)
    return with_saved_zones(
        config, pictures_of=[each for each in config.cameras if camera in (None, each.name)]
    )
