"""Videos made on the spot from the photographs that Ultralytics ships."""

import importlib.util
import subprocess
from pathlib import Path

from tests.support.parts import program

ASSETS = Path(importlib.util.find_spec("ultralytics").origin).parent / "assets"
STREET = ASSETS / "bus.jpg"
"""Three people standing in full view, and a fourth at the edge. 810x1080."""
NOISE = "noise=alls=6:allf=t"
"""What tells a still scene from a frozen camera."""

ONE_MAN = (
    "split[whole][left];[whole]crop=360:160:0:0,scale=360:480,setsar=1[houses];"
    "[left]crop=84:480:24:0[man];[houses][man]overlay=135:0,scale=720:-2"
)
"""Filters for `street_video`. Without a seat map, only a large picture of very few people is `good`."""


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)], check=True)
    return arguments[-1]


def street_video(path, *options, seconds=3, fps=10, filters="null"):
    """Give it 8 s or more if it will loop. A shorter loop repeats itself as a frozen camera does."""
    source = "-framerate", fps, "-i", STREET
    picture = f"scale=360:480:out_range=tv,format=yuv420p,loop={seconds * fps - 1}:1,{NOISE},{filters}"
    return ffmpeg(
        *source, "-vf", picture, *(options or ("-preset", "ultrafast", "-g", fps, "-crf", 18)), path
    )
