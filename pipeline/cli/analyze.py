"""`cabinsight analyze`."""

import logging
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import ConfigFiles, set_up
from pipeline.errors import InputError

log = logging.getLogger(__name__)

TIME_EXAMPLE = "2026-03-01T08:15:00+01:00"


def analyze(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Videos or pictures.")
    ] = None,
    rides: Annotated[
        list[str] | None,
        typer.Option(
            "--ride", metavar="DIR", help="All cameras at once: DIR has a file or a folder named after each."
        ),
    ] = None,
    config_files: ConfigFiles = None,
    cameras: Annotated[
        list[str] | None,
        typer.Option("--camera", metavar="NAME", help="Take this camera's zones, not the first one's."),
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help=f"When the first frame was taken: {TIME_EXAMPLE}.")
    ] = None,
    rotate: Annotated[
        int | None, typer.Option(metavar="DEGREES", help="Turn the picture clockwise: 90, 180 or 270.")
    ] = None,
    aspect: Annotated[
        str | None, typer.Option(metavar="W:H", help="The true shape of a squeezed picture: 16:9.")
    ] = None,
    fps: Annotated[float | None, typer.Option(help="The frame rate of a raw or AVI recording.")] = None,
    stream: Annotated[int | None, typer.Option(help="Which of a file's video streams, from 1.")] = None,
    people: Annotated[bool, typer.Option("--people", help="Add a line for each analysed frame.")] = False,
    captions: Annotated[bool, typer.Option("--captions", help="Run the captioner.")] = False,
    signals: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Replay vehicle signals: JSON Lines or GPX. Can be repeated."),
    ] = None,
    annotate: Annotated[
        Path | None,
        typer.Option(
            metavar="OUT", help="Draw what was found: a file, or a folder for several inputs or a ride."
        ),
    ] = None,
    blur: Annotated[bool, typer.Option(help="Blur heads in what --annotate writes.")] = True,
    suggest_seats: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Write a configuration with seats where people sat still."),
    ] = None,
) -> None:
    """Analyse files one by one, or a ride, as fast as possible. Events go to stdout as JSON Lines."""
    from pipeline.analysis.annotation import annotation_paths, ride_annotation_paths
    from pipeline.analysis.job import Job, for_camera, with_camera_options
    from pipeline.analysis.ride import find_ride
    from pipeline.analysis.seat_map import SeatMap
    from pipeline.config.saved_zones import with_saved_zones
    from pipeline.sources.signals import read_signal_files

    config = set_up(config_files, captions=captions)
    files, rides, cameras = files or [], rides or [], cameras or []
    _check_inputs(files, rides, cameras)
    started = None if start is None else _parse_time(start)
    camera = cameras[0] if cameras else None
    used = for_camera(config, camera).cameras if files or cameras else config.cameras
    config = with_saved_zones(config, pictures_of=used if annotate or captions else ())
    if files or cameras:
        config = for_camera(config, camera)
    keys = {"rotate": rotate, "aspect": aspect, "fps": fps, "stream": stream}
    if options := {key: value for key, value in keys.items() if value is not None}:
        if rides:
            raise InputError(f"for a ride, set `{next(iter(options))}` for each camera in the configuration")
        config = with_camera_options(config, options)
    ride = find_ride(Path(rides[0]), config) if rides else None
    config = ride.config if ride else config
    if suggest_seats and len(config.cameras) > 1:
        raise InputError("--suggest-seats is for one camera at a time; name it with --camera")
    seat_map = SeatMap(suggest_seats, config.cameras[0]) if suggest_seats else None
    readings = read_signal_files(signals or [], config.signals, started)
    videos = ride_annotation_paths(ride.recordings, annotate) if ride and annotate else {}
    copies = annotation_paths(list(map(Path, files)), annotate) if files and annotate else [None] * len(files)
    with Job(
        config, readings, people=people, captions=captions, blur=blur, start=started, seat_map=seat_map
    ) as job:
        events = (
            job.events(rides[0], ride.recordings, videos, ride=True)
            if ride
            else chain.from_iterable(map(job.file_events, files, copies))
        )
        for event in events:
            print(event.model_dump_json(), flush=True)
    if seat_map:
        seat_map.write()
    if job.failed:
        raise typer.Exit(2)


def _check_inputs(files: list[str], rides: list[str], cameras: list[str]) -> None:
    if len(cameras) > 1:
        raise InputError("--camera names one camera for all the files. For several cameras, use --ride DIR")
    if bool(files) + len(rides) != 1:
        raise InputError("give either videos and pictures, or one --ride DIR")
    for file in files:
        if not Path(file).is_file():
            hint = ". For a folder with a video of each camera, use --ride" if Path(file).is_dir() else ""
            raise InputError(f"{file} is not a file{hint}")


def _parse_time(text: str) -> datetime:
    try:
        given = datetime.fromisoformat(text.strip().upper().replace(" UTC", "Z"))
        time = given.astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(f"--start {text}: give the date and time as in {TIME_EXAMPLE}") from None
    if not 1970 <= time.year < 3000:
        raise InputError(f"--start {text}: nothing was recorded in the year {time.year}")
    if given.tzinfo is None:
        log.warning(
            "--start names no time zone, so this computer's is used: %s", time.astimezone().isoformat()
        )
    return time
