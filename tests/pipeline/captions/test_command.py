"""`cabinsight caption`, and the clips that it reads."""

import base64
import functools
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import ValidationError

from pipeline.captions import files
from pipeline.config.captioner import CaptionerSettings
from pipeline.errors import InputError
from tests.support.captioner import ChatServer, events, jpeg
from tests.support.media import street_video
from tests.support.parts import CABINSIGHT, free_port


@pytest.fixture
def site(tmp_path):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def caption(folder, settings, *arguments):
    (folder / "config.yaml").write_text(f"captioner: {{{settings}}}")
    command = [*CABINSIGHT, "caption", "--config", "config.yaml", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_paths_and_urls_give_one_line_each_in_order_even_past_a_bad_one(tmp_path, site):
    street_video(tmp_path / "clip.mp4", seconds=1)
    (tmp_path / "notes.txt").write_text("No picture.")
    data_url = f"data:image/jpeg;base64,{base64.b64encode(jpeg('red')).decode()}"
    sources = ["clip.mp4", "notes.txt", f"http://{site}/clip.mp4", data_url]
    with ChatServer() as server:
        server.replies.extend((200, events(text)) for text in ("One.", "Two\nlines.", "Three."))
        result = caption(tmp_path, f"backend: openai, url: '{server.url}'", "--prompt", "Well?", *sources)
    assert (result.returncode, result.stdout.splitlines()) == (
        2,
        ["Unchecked: One.", "", "Unchecked: Two lines.", "Unchecked: Three."],
    )
    assert "notes.txt can't be read" in result.stderr
    assert server.prompts() == ["Well?"] * 3
    assert [len(server.pictures(index)) for index in range(3)] == [4, 4, 1]


@pytest.mark.parametrize(
    ("sees", "arguments", "line"),
    [
        ({"floor", "dog"}, [], "Someone is lying on the floor. There is a dog."),
        (set(), [], "Nothing unusual could be made out."),
        ({"dog"}, ["--prompt", "is there a guitar"], "No."),
    ],
)
def test_a_caption_says_only_what_the_model_is_sure_of(tmp_path, sees, arguments, line):
    (tmp_path / "red.jpg").write_bytes(jpeg("red"))
    with ChatServer() as server:
        server.sees = sees
        result = caption(tmp_path, f"backend: openai, url: '{server.url}'", *arguments, "red.jpg")
    assert result.stdout == f"{line}\n"


@pytest.mark.parametrize(
    ("settings", "file", "message"),
    [
        ("backend: none", "red.jpg", "needs a captioner"),
        ("", "absent.mp4", "absent.mp4 does not exist"),
        ("python: /no/such/python", "red.jpg", "captioner.python: can't run"),
    ],
)
def test_bad_usage_gets_one_message(tmp_path, settings, file, message):
    (tmp_path / "red.jpg").write_bytes(jpeg("red"))
    result = caption(tmp_path, settings, file, file)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("http://user:secret@{site}/absent.mp4?key=secret", "/absent.mp4 answered 404"),
        ("http://user:secret@{site}/", "/ can't be read"),
        ("http://{site}/large", "larger than"),
        ("http://127.0.0.1:{closed}/clip.mp4", "can't be fetched"),
        ("http://", "can't be fetched"),
        ("http://127.0.0.1:secret/", "not a valid address"),
        ("data:image/png;base64", "no comma"),
        ("data:image/png;base64,A", "valid base64"),
        ("data:,hello", "^the data URL can't be read"),
    ],
)
def test_a_bad_url_is_explained(tmp_path, site, monkeypatch, source, message):
    monkeypatch.setattr(files, "_MAX_DOWNLOAD_BYTES", 5000)
    (tmp_path / "large").write_bytes(bytes(5001))
    with pytest.raises(InputError, match=message) as raised:
        list(files.read_shots(source.format(site=site, closed=free_port())))
    assert "user:" not in str(raised.value)
    assert "key=" not in str(raised.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backend": "openai"}, "needs url"),
        ({"backend": "openai", "url": "https://depot.example/v1"}, "set allow_remote"),
        ({"backend": "openai", "url": "http://127.0.0.1.example/v1"}, "set allow_remote"),
        ({"backend": "openai", "url": "localhost:8081"}, "must look like"),
        ({"backend": "openai", "url": "http://me:secret@localhost/v1"}, "goes in api_key"),
        ({"backend": "openai", "url": "http://me:secret#1@localhost"}, "goes in api_key"),
        ({"backend": "openai", "url": "http://localhost:secret"}, "must look like"),
        ({"url": "http://localhost/v1"}, "set backend to openai"),
        ({"backend": "ipex-llm"}, "needs python"),
        ({"backend": "openvino", "precision": "4bit"}, "transformers back end only"),
        ({"prompts": {"fell": "Well?"}}, "person_down"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        CaptionerSettings(**settings)


@pytest.mark.parametrize(
    ("url", "allow_remote"),
    [("http://[::1]:81/v3", False), ("http://localhost/v1", False), ("https://depot.example", True)],
)
def test_pictures_leave_the_computer_only_when_allowed(url, allow_remote):
    assert CaptionerSettings(backend="openai", url=url, allow_remote=allow_remote).url == url
