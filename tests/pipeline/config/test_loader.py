import codecs
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pipeline.config.loader import load_config
from pipeline.errors import InputError

TRIANGLE = "[[0.1, 0.1], [0.9, 0.1], [0.5, 0.9]]"
SAMPLE = f"""\
vehicle:
  id: 0042
  fleet: Zürich
  seats: 032
cameras:
  - name: 1
    password: 007123
    rotate: 90
    loop: yes
    seats:
      - {{name: no, polygon: {TRIANGLE}}}
      - {{name: 1E2, polygon: {TRIANGLE}}}
      - {{name: null, polygon: {TRIANGLE}}}
      - {{name: 12:30, polygon: {TRIANGLE}}}
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("configuration")

    def load(*contents, **options):
        paths = [folder / f"{index}.yaml" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(paths, **options)

    load.folder = folder
    return load


def refusal(load, *contents, **options):
    with pytest.raises(InputError) as caught:
        load(*contents, **options)
    return str(caught.value)


def camera(*lines):
    return "cameras:\n  - name: cabin\n" + "".join(f"    {line}\n" for line in lines)


SAVED_AS = {
    "utf-8": SAMPLE.encode(),
    "bom": SAMPLE.encode("utf-8-sig"),
    "crlf": SAMPLE.replace("\n", "\r\n").encode(),
    "notepad unicode": SAMPLE.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + SAMPLE.encode("utf-16-be"),
    "utf-16 without a bom": SAMPLE.encode("utf-16-le"),
    "latin-1 in a comment": "# für\n".encode("latin-1") + SAMPLE.encode(),
    "no-break spaces": SAMPLE.replace("\n  ", "\n\xa0\xa0").replace("vehicle:", "vehicle\xa0:\xa0").encode(),
    "pasted from Markdown": f"```yaml\n{SAMPLE}```\n".encode(),
    "tabs that mean nothing": SAMPLE.replace("\n", "\t\n\t\n\t# note\n").encode(),
    "document markers": f"---\n{SAMPLE}---\n".encode(),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_means_what_its_author_meant(load, content):
    config = load(content)
    (first,) = config.cameras
    assert (config.vehicle.id, config.vehicle.fleet, config.vehicle.seats) == ("0042", "Zürich", 32)
    assert (first.name, first.rotate, first.loop) == ("1", 90, True)
    assert first.password.get_secret_value() == "007123"
    assert [seat.name for seat in first.seats] == ["no", "1E2", "null", "12:30"]


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "{}", "vehicle:\ncameras:\n", "vehicle: null"])
def test_nothing_gives_the_defaults(load, content):
    assert load(content) == load_config([])


MISTAKES = {
    "tab": ("vehicle:\n\tid: a\n", 2, "tab"),
    "tab after the colon": ("vehicle:\n  id:\ta\n", 2, "tab"),
    "curly quotes": ("vehicle:\n  id: \u201ca\u201d\n", 2, "curly"),
    "latin-1": ("vehicle:\n  id: Süd\n".encode("latin-1"), 2, "UTF-8"),
    "binary": (b"\x89PNG\r\n\x1a\n\0\0", 2, "not text"),
    "duplicate key": ("vehicle:\n  id: a\n  id: b\n", 3, "duplicate key `id`: it is already on line 2"),
    "misspelt section": ("\ncamera:\n  - name: a\n", 2, "did you mean `cameras`"),
    "misspelt key": (camera("pasword: x"), 3, "`pasword` in cameras[0]; did you mean `password`"),
    "foreign key": ("vehicle: {zzz: 1}", 1, "the keys here are id, fleet"),
    "unclosed bracket": (camera("area: [[0, 0], [1, 0]", "role: door"), 3, "not closed"),
    "a list at the top": ("- name: a\n", 1, "`key: value`"),
    "no dash": ("cameras:\n  name: a\n", 1, "expected a list"),
    "two documents": ("vehicle: {}\n---\ncameras: []\n", 3, "second document"),
    "wrong choice": (camera("role: saloon"), 3, "'cabin', 'door' or 'road'"),
    "a word for a number": ("vehicle:\n  seats: many\n", 2, "whole number"),
    "a flag for a number": ("vehicle:\n  seats: true\n", 2, "whole number"),
    "pixels": (camera("area:", "- [0, 0]", "- [1920, 0]", "- [0, 1]"), 5, "1920 looks like pixels"),
    "outside": (camera("area: [[0, 0], [-0.1, 0], [0, 1]]"), 3, "outside the picture"),
    "not a number": (camera("area: [[0, 0], [nan, 0], [0, 1]]"), 3, "finite"),
    "crossed": (camera("area: [[0, 0], [1, 1], [1, 0], [0, 1]]"), 3, "crosses itself"),
    "flat": (camera("masks: [[[0, 0], [0.3, 0.3], [1, 1]]]"), 3, "no area"),
    "one point thrice": (camera("area: [[0, 0], [0, 0], [0, 0]]"), 3, "no area"),
    "two corners": (camera("area: [[0, 0], [1, 1]]"), 3, "at least 3"),
    "no polygon": (camera("seats:", "- name: 1A"), 4, "seats[0].polygon: this is required"),
    "inside on the sill": (
        camera("doors: [{name: a, sill: [[0, 0.5], [1, 0.5]], inside: [0.5, 0.5]}]"),
        3,
        "in line with `sill`",
    ),
    "seat twice": (camera("seats:", *[f"- {{name: 1A, polygon: {TRIANGLE}}}"] * 2), 5, "`1A` is used twice"),
    "door twice": (
        camera("doors: &doors [{name: a, sill: [[0, 0], [1, 0]], inside: [0, 1]}]") + "  - doors: *doors\n",
        1,
        "`a` is in two cameras",
    ),
    "camera twice": ("cameras:\n  - name: a\n  - name: a\n", 3, "`a` is used twice"),
    **{f"id with {mark}": (f"vehicle:\n  id: 'a{mark}b'\n", 2, "MQTT topics") for mark in "/+#"},
    "id with a nul": ('vehicle:\n  fleet: "a\\0"\n', 2, "invisible"),
    "empty id": ("vehicle:\n  id: ''\n", 2, "at least 1"),
    "unset variable": (camera("password: ${NOT_SET}"), 3, "NOT_SET is not set"),
    "missing file": (camera("password: ${file:nowhere}"), 3, "No such file"),
    "endless file": (camera("password: ${file:/dev/zero}"), 3, "too large"),
    "credential outside systemd": (camera("password: ${credential:camera}"), 3, "LoadCredential="),
    "nesting": ("cameras: " + "[" * 100_000, 1, "16 levels"),
    "own alias": ("cameras: &a [*a]", 1, "not defined"),
    "alias bomb": (
        "cameras: [&a0 [x, x]" + "".join(f", &a{n + 1} [*a{n}, *a{n}]" for n in range(60)) + "]",
        1,
        "too many values",
    ),
    "cameras": ("cameras:\n" + "".join(f"  - name: c{n}\n" for n in range(33)), 1, "the limit is 32"),
}


@pytest.mark.parametrize(("content", "line", "advice"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_gets_its_line_and_its_cause(load, monkeypatch, content, line, advice):
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    message = refusal(load, content)
    assert f"0.yaml, line {line}: " in message
    assert advice in message
    assert "\n" not in message


def test_a_file_that_is_missing_or_huge_is_refused(load, tmp_path):
    assert "1024 KiB" in refusal(load, "#" * 2_000_000)
    for path in (tmp_path / "absent.yaml", tmp_path):
        with pytest.raises(InputError, match=re.escape(str(path))):
            load_config([path])


@pytest.mark.parametrize(
    "content",
    [
        *(
            camera(f"password: {start}hunter2")
            for start in ("*", "&", "!", "@", "%", "#", "[", "{", "'", "a: ")
        ),
        camera("password: [hunter2]"),
        camera('password: "hunter2\\q"'),
        camera("password:hunter2", "role: door"),
        camera("pasword: hunter2"),
        camera("password: hunter2", "password: hunter2"),
        "cameras: [{password:hunter2}]",
        *(
            f"cameras: [{{password: a,{rest}}}]"
            for rest in (
                "xqhunter2",
                "userhunter2",
                " userhunter2",
                " hunter2:x",
                "hunter2: x",
                "hunter2,hunter2",
            )
        ),
        "mqtt: {url: mqtt://user:a,hunter2@broker:1883}",
        "cameras: ['rtsp://a:hunter2@camera']",
        "mqtt: {url: 'nonsense://a:hunter2@:port', zzz: 1}",
    ],
)
def test_no_message_repeats_a_secret(load, content):
    assert "hunter2" not in refusal(load, content)


@pytest.mark.parametrize("reference", ["${SECRET}", "${file:secret}", "${credential:secret}"])
def test_secrets_arrive_as_they_are(load, monkeypatch, reference):
    secret = " 0p@ss: #${HOME} %40"
    (load.folder / "secret").write_bytes(f"{secret}\r\n".encode("utf-8-sig"))
    monkeypatch.setenv("SECRET", secret)
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(load.folder))
    config = load(camera(f"password: {reference}"))
    assert config.cameras[0].password.get_secret_value() == secret
    assert "0p@ss" not in repr(config) + config.model_dump_json()


@pytest.mark.parametrize(("written", "meant"), [("pa$$word$", "pa$$word$"), ("a$${HOME}", "a${HOME}")])
def test_a_dollar_can_be_literal(load, written, meant):
    assert load(camera(f"password: {written}")).cameras[0].password.get_secret_value() == meant


def test_recordings_need_only_the_secrets_that_they_use(load):
    content = camera("password: ${NOT_SET}", f"area: {TRIANGLE}") + "mqtt:\n  url: ${NOT_SET}\n"
    assert len(load(content, live=False).cameras[0].area) == 3
    captioner = "captioner:\n  model: ${NOT_SET}\n"
    assert load(captioner, live=False, captions=False) == load_config([])
    assert "NOT_SET" in refusal(load, captioner, live=False)


def test_later_files_override_by_key_and_by_camera_name(load):
    fleet = "vehicle: {fleet: city, seats: 1}\nweb: {}\n" + camera("username: viewer", f"area: {TRIANGLE}")
    model = "vehicle: {seats: 32}\n" + camera(f"seats: [{{name: 1A, polygon: {TRIANGLE}}}]")
    vehicle = f"""
vehicle: {{id: bus-42}}
web: null
cameras:
  - {{name: road, role: road}}
  - {{name: cabin, area: null, seats: [{{name: 2B, polygon: {TRIANGLE}}}]}}
"""
    config = load(fleet, model, vehicle, "cameras:\n")
    cabin, road = config.cameras
    assert (config.vehicle.fleet, config.vehicle.seats, config.vehicle.id) == ("city", 32, "bus-42")
    assert (cabin.username, cabin.area, [seat.name for seat in cabin.seats]) == ("viewer", None, ["2B"])
    assert (road.role, config.web) == ("road", None)


def test_a_mistake_names_the_file_that_made_it(load):
    assert "0.yaml, line 3" in refusal(load, camera("role: saloon"), camera("loop: true"))
    assert "1.yaml, line 3" in refusal(load, camera(), camera() + "  - name: cabin\n")


def test_paths_start_at_the_file_that_names_them(load):
    (load.folder / "ride.mp4").touch()
    config = load("state_dir: state\ndetector: {model: a/b}\n" + camera("source: ride.mp4"))
    assert config.state_dir == load.folder / "state"
    assert config.cameras[0].source.get_secret_value() == str(load.folder / "ride.mp4")
    assert config.detector.model == "a/b"


def test_cameras_can_share_settings_by_anchor(load):
    config = load("cameras:\n  - &first {name: a, username: viewer}\n  - {name: b, <<: *first}\n")
    assert [(each.name, each.username) for each in config.cameras] == [("a", "viewer"), ("b", "viewer")]


def test_repeated_corners_are_dropped(load):
    config = load(camera("area: [[0, 0], [1, 0], [1, 0], [1, 1], [0, 0]]"))
    assert config.cameras[0].area == ((0, 0), (1, 0), (1, 1))


@given(st.text(st.characters(categories=["L", "N", "P", "Sm", "Zs"]), min_size=1))
def test_any_quoted_password_is_kept(load, password):
    content = yaml.safe_dump({"cameras": [{"password": password}]}, default_style='"')
    assert load(content).cameras[0].password.get_secret_value() == password


@given(st.integers(0, len(SAMPLE)), st.integers(0, 20), st.text("[]{}:,-&*!|>?'\"#%\n\t 0a~", max_size=4))
def test_any_damage_gives_a_configuration_or_a_message_with_a_line(load, start, length, inserted):
    try:
        outcome = repr(load(SAMPLE[:start] + inserted + SAMPLE[start + length :]))
    except InputError as error:
        outcome = str(error)
    assert re.match(r"Config\(|.*0\.yaml, line \d+: ", outcome)


def test_keywords_and_numbers_may_be_typed_in_any_case_or_width(tmp_path):
    (path := tmp_path / "bus.yaml").write_text(
        "detector: {backend: OpenVINO.}\nvehicle: {id: Bus., seats: \uff13\uff12}\n"
        "signals:\n  speed:\n    topic:\xa0a\n    unit: \uff2bM/H\n"
    )
    config = load_config([path])
    assert (config.detector.backend, config.vehicle.id, config.vehicle.seats) == ("openvino", "Bus.", 32)
    assert (config.signals.speed.topic, config.signals.speed.unit) == ("a", "km/h")


@pytest.mark.parametrize(
    ("text", "warning"),
    [("", "holds no settings"), ("vehicle:\n  fleet:", "line 2: vehicle.fleet has no value")],
)
def test_a_default_that_stands_in_for_an_empty_file_or_value_is_named(tmp_path, caplog, text, warning):
    (path := tmp_path / "bus.yaml").write_text(text)
    assert load_config([path]).vehicle.fleet == "default"
    assert warning in caplog.text
