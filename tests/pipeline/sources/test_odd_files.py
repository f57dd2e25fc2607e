"""Files that hold more, or say less, than a plain video."""

import gc
import subprocess

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image
from pydantic import ValidationError

from pipeline.config.cameras import Camera
from pipeline.config.loader import load_config
from pipeline.errors import InputError
from pipeline.sources.diagnostics import Diagnostics
from pipeline.sources.recording import is_picture, read_recording
from tests.support.media import STREET, ffmpeg, street_video
from tests.support.parts import program

H264 = "-c:v", "libx264", "-preset", "ultrafast", "-crf", 18
SAME_PICTURE = 8
"""Mean difference in grey levels. A turned or mirrored picture differs by about 50."""


def read(path, **camera):
    """The frames, and all that was said about them."""
    diagnostics = Diagnostics("file")
    return list(read_recording(path, Camera(**camera), diagnostics)), " ".join(diagnostics.warnings)


def difference(frame, other):
    return np.abs(frame.grey(64).astype(int) - other.grey(64)).mean()


def remux(source, path, prepare=lambda stream: None, change=lambda number, packet: None):
    with av.open(source) as original, av.open(path, "w") as copy:
        stream = copy.add_stream_from_template(original.streams.video[0])
        prepare(stream)
        for number, packet in enumerate(original.demux()):
            if packet.size:
                packet.stream = stream
                change(number, packet)
                copy.mux(packet)
    return path


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return street_video(tmp_path_factory.mktemp("media") / "clean.mp4", seconds=1)


@pytest.fixture(scope="module")
def photo():
    with Image.open(STREET) as picture:
        return picture.resize((360, 480))


def test_a_plain_video_gets_no_warning_and_its_frames_are_freed_at_once(clean):
    gc.collect()
    gc.disable()
    try:
        assert read(clean)[1] == ""
        assert not [each for each in gc.get_objects() if type(each).__name__ == "SideDataContainer"]
    finally:
        gc.enable()


@pytest.mark.parametrize("orientation", [1, 2, 6])
def test_a_phones_tiled_heic_is_read_whole_and_upright(tmp_path, photo, orientation, monkeypatch):
    monkeypatch.setattr(pillow_heif.options, "GRID_TILE_SIZE", 256)
    stored = {1: photo, 2: photo.transpose(Image.FLIP_LEFT_RIGHT), 6: photo.rotate(90, expand=True)}
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / "photo.heic"
    stored[orientation].save(path, exif=exif.tobytes(), enc_params={"preset": "ultrafast"})
    [frame], said = read(path)
    assert b"grid" in path.read_bytes()
    assert (frame.size, said, is_picture(path)) == ((360, 480), "", True)
    assert difference(frame, read(STREET)[0][0]) < SAME_PICTURE
    path.write_bytes(path.read_bytes()[:-9000])
    with pytest.raises(InputError, match="can't be read"):
        read(path)


@pytest.mark.parametrize("name", ["pages.tiff", "stereo.mpo", "burst.heic", "moving.webp"])
def test_further_pictures_in_a_file_are_named_as_left_out(tmp_path, photo, name):
    first, *others = (photo.resize((64, 64)).rotate(angle) for angle in (0, 90, 180))
    first.save(tmp_path / name, save_all=True, append_images=others)
    frames, said = read(tmp_path / name)
    assert len(frames) == 1
    assert "its 3 pictures" in said


@pytest.mark.parametrize("name", ["moving.gif", "moving.png", "moving.avif"])
def test_an_animation_is_read_whole(tmp_path, photo, name):
    first, *others = (photo.resize((64, 64)).rotate(angle) for angle in (0, 90, 180))
    first.save(tmp_path / name, save_all=True, append_images=others, duration=200)
    frames, said = read(tmp_path / name)
    assert ([frame.time_s for frame in frames], said) == ([0, 0.2, 0.4], "")


def test_a_photograph_with_a_depth_map_after_it_is_a_picture(tmp_path, photo):
    with (tmp_path / "portrait.jpg").open("wb") as file:
        photo.save(file, "JPEG")
        photo.resize((90, 120)).save(file, "JPEG")
    assert is_picture(tmp_path / "portrait.jpg")


def test_a_recorders_other_streams_are_named_and_can_be_chosen(clean, tmp_path):
    both = ffmpeg("-i", clean, "-map", 0, "-map", 0, "-s:v:1", "180x240", *H264, tmp_path / "both.mkv")
    frames, said = read(both)
    assert frames[0].size == (360, 480)
    assert "Left out: stream 2 (180x240)" in said
    frames, said = read(both, stream=2)
    assert (frames[0].size, len(frames), said) == ((180, 240), 10, "")
    with pytest.raises(InputError, match="only 2 video streams"):
        read(both, stream=3)


def test_joined_recordings_are_read_whole_or_the_rest_is_named(clean, tmp_path):
    parts = [
        ffmpeg("-i", clean, "-c", "copy", "-streamid", f"0:{n}", tmp_path / f"{n}.ts") for n in (300, 400)
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert len(read(tmp_path / "joined.ts")[0]) == 20
    (tmp_path / "joined.mp4").write_bytes(clean.read_bytes() * 2)
    assert "The last 50% of the file is left out" in read(tmp_path / "joined.mp4")[1]


def shown_by_ffmpeg(path):
    subprocess.run(
        [program("ffmpeg"), "-v", "error", "-i", path, "-frames:v", "1", f"{path}.png"], check=True
    )
    return read(path.with_name(f"{path.name}.png"))[0][0]


@pytest.mark.parametrize(
    ("angle", "mirrored"), [*((a, m) for a in (0, 90, 180, 270) for m in (False, True)), (30, False)]
)
def test_each_orientation_in_a_container_is_as_ffmpeg_shows_it(clean, tmp_path, angle, mirrored):
    path = remux(clean, tmp_path / "tagged.mp4", lambda stream: stream.set_display_rotation(angle, mirrored))
    assert difference(read(path)[0][-1], shown_by_ffmpeg(path)) < SAME_PICTURE


def test_an_orientation_in_the_codec_holds_for_every_frame(clean, tmp_path):
    sei = "h264_metadata=display_orientation=insert:rotate=180"
    path = ffmpeg("-i", clean, "-vf", "hflip,vflip", *H264, "-bsf:v", sei, tmp_path / "sei.h264")
    upright = read(clean)[0][0]
    assert max(difference(frame, upright) for frame in read(path)[0]) < SAME_PICTURE


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("export.265", ("-c:v", "libx265", "-x265-params", "vui-timing-info=0:log-level=none", "-f", "hevc")),
        ("export.mjpeg", ()),
        ("export.jpg", ("-f", "mjpeg")),
        ("saved-stream.cgi", ("-f", "mpjpeg")),
    ],
)
def test_a_guessed_rate_is_said_and_can_be_given(clean, tmp_path, name, options):
    path = ffmpeg("-i", clean, "-s", "96x128", *options, tmp_path / name)
    assert "25 frames a second is a guess" in read(path)[1]
    frames, said = read(path, fps=10)
    assert ([frame.time_s for frame in frames], said) == (pytest.approx(np.arange(10) / 10), "")


def test_a_rate_meant_for_the_camera_does_not_retime_a_recording_with_timestamps(clean):
    frames, said = read(clean, fps=5)
    assert frames[-1].time_s == pytest.approx(0.9)
    assert "own timestamps" in said


def test_one_stray_timestamp_in_a_recording_moves_no_other_frame(clean, tmp_path):
    def stray(number, packet):
        packet.pts += (number == 4) * round(30 / packet.time_base)

    frames, _ = read(remux(clean, tmp_path / "stray.mkv", change=stray))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(10) / 10)


@pytest.mark.parametrize(
    ("stored", "tag", "camera", "size", "said"),
    [
        ("960:1080", 0, {}, (1920, 1080), "guessed to be 16:9"),
        ("640:720", 1, {}, (1280, 720), "guessed to be 16:9"),
        ("704:288", 0, {}, (384, 288), "guessed to be 4:3"),
        ("960:1080", "3/2", {}, (1440, 1080), ""),
        ("704:576", 0, {}, (704, 576), "shape is not known"),
        ("960:480", 1, {}, (960, 480), "shape is not known"),
        ("704:576", "12/11", {"aspect": "16:9"}, (1024, 576), ""),
        ("960:1080", 0, {"aspect": "16:9", "rotate": 90}, (1080, 1920), ""),
    ],
)
def test_a_squeezed_picture_gets_its_shape_back(clean, tmp_path, stored, tag, camera, size, said):
    squeeze = "-vf", f"scale={stored},setsar={tag}", "-frames:v", 2
    frames, warnings = read(ffmpeg("-i", clean, *squeeze, *H264, tmp_path / "squeezed.mp4"), **camera)
    assert frames[0].size == size
    assert said in warnings if said else not warnings


@pytest.mark.parametrize("written", ["16:9", '"16:9"', "16/9", "16 x 9", "1.778", "1920:1080"])
def test_an_aspect_may_be_written_in_any_usual_way(tmp_path, written):
    (tmp_path / "bus.yaml").write_text(f"cameras:\n  - name: cabin\n    aspect: {written}\n")
    assert load_config([tmp_path / "bus.yaml"]).cameras[0].aspect_ratio == pytest.approx(16 / 9, abs=0.001)


@pytest.mark.parametrize("keys", [{"aspect": "16:0"}, {"aspect": "wide"}, {"aspect": 169}, {"size": "720p"}])
def test_an_impossible_shape_is_refused_with_an_example(keys):
    with pytest.raises(ValidationError, match="such as"):
        Camera(**keys)


@pytest.mark.parametrize("matrix", [3, 8, 10, 11, 14, 200])
def test_a_colour_matrix_that_the_scaler_refuses_is_read_as_bt_709(clean, tmp_path, matrix):
    tag = f"h264_metadata=matrix_coefficients={matrix}"
    frames, _ = read(ffmpeg("-i", clean, "-c", "copy", "-bsf:v", tag, tmp_path / "tagged.mp4"))

    assert len(frames) == 10
    assert np.abs(frames[0].image(64).astype(int) - read(clean)[0][0].image(64)).mean() < SAME_PICTURE


def test_pictures_of_an_impossible_shape_amid_a_stream_are_passed_over(clean, tmp_path):
    whole = ffmpeg("-i", clean, *H264, tmp_path / "whole.h264").read_bytes()
    strip = ffmpeg("-i", clean, "-vf", "scale=2000:2,setsar=1", *H264, tmp_path / "strip.h264").read_bytes()
    (tmp_path / "mixed.h264").write_bytes(whole + strip + whole)

    frames, said = read(tmp_path / "mixed.h264", fps=10)

    assert [frame.size for frame in frames] == [(360, 480)] * 20
    assert "2000x2 pictures in yuv420p can't be used" in said
