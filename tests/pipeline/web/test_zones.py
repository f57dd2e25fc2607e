import json
import os
from pathlib import Path

import pytest
from fastapi import HTTPException
from hypothesis import example, given
from hypothesis import strategies as st

from pipeline.config.loader import load_config
from pipeline.config.saved_zones import SavedZones, Zones, as_yaml, with_saved_zones
from pipeline.errors import InputError
from pipeline.web.editor import Change, Editor
from tests.support.events import configured
from tests.support.page import CAMERAS, DOOR, SEAT

DRAWN = {"area": None, "seats": [SEAT | {"name": "2B"}], "doors": [DOOR]}
MASK, FIXED_MASK = ((0, 0), (0.2, 0), (0.2, 0.6)), ((0.8, 0), (1, 0), (1, 0.6))
FLOOR = [{"at": (0.2 + 0.6 * a, 0.5 + 0.4 * b), "metres": (4 * a, 2 * b)} for a in (0, 1) for b in (0, 1)]
MODELLED = {"view": "overhead", "lens": "fisheye", "floor": FLOOR}
VERSION_1 = Path(__file__).with_name("zones_format_1.json").read_text()
"""As the last release with format 1 wrote it."""


@pytest.fixture
def config(tmp_path):
    return configured(tmp_path, cameras=CAMERAS)


@pytest.fixture
def applied():
    return []


@pytest.fixture
def editor(config, applied):
    return Editor(SavedZones(config), applied.append)


def change(editor, zones, camera="cabin"):
    return Change(camera=camera, zones=zones, revision=Zones.of(editor.camera(camera)).revision)


def save(editor, zones):
    editor.save([change(editor, zones)])


def seat_names(cameras):
    return [seat.name for seat in cameras[0].seats]


def test_saved_zones_apply_at_once_and_after_a_restart(config, editor, applied):
    save(editor, DRAWN)
    assert seat_names(applied[-1]) == ["2B"]
    assert with_saved_zones(config).cameras == applied[-1]


def test_there_is_a_way_back_to_the_files_zones(config, editor, applied):
    save(editor, DRAWN)
    save(editor, None)
    assert applied[-1] == with_saved_zones(config).cameras == config.cameras


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"seats": [SEAT, SEAT]}, "Two seats are named “1A”"),
        ({"seats": [SEAT | {"polygon": [[0, 0], [1, 1], [1, 0], [0, 1]]}]}, "Seat “1A” crosses itself. Drag"),
        ({"seats": [SEAT | {"polygon": [[0, 0], [640, 0], [0, 1]]}]}, "Seat “1A”: .*pixels"),
        ({"seats": [SEAT | {"name": ""}]}, "A seat needs a name"),
        ({"seats": [SEAT | {"name": "x" * 65}]}, "needs a shorter name"),
        ({"seats": [SEAT | {"name": "{1}\u200bA"}]}, "Type the name again"),
        ({"seats": [SEAT | {"name": str(number)} for number in range(201)]}, "up to 200 zones"),
        ({"doors": [DOOR | {"inside": [0.5, 0.6]}]}, "Door “rear” has its “inside” dot on the threshold"),
        ({"doors": [DOOR | {"sill": [[0, 0], [0, 0]]}]}, "Door “rear” has both ends in one place"),
        ({"doors": [DOOR | {"name": "1/2"}]}, "Door “1/2” needs another name"),
        ({"area": [[0, 0], [0.5, 0.5], [1, 1]]}, "The area is flat"),
        ({"masks": [MASK, [[0, 0], [0.5, 0.5], [1, 1]]]}, "Mask 2 is flat"),
        ({"floor": FLOOR[:3]}, "Place four or more floor marks"),
        ({"floor": FLOOR * 5}, "up to 16 floor marks"),
        ({"floor": [*FLOOR, {"at": [0, 0], "metres": ["", 1]}]}, "Floor mark 5 needs both of its distances"),
        ({"source": "other.mp4"}, "source"),
    ],
)
def test_faulty_zones_are_named_and_change_nothing(config, editor, applied, fault, message):
    with pytest.raises(HTTPException, match=f"422: .*{message}"):
        save(editor, DRAWN | fault)
    assert not applied
    assert with_saved_zones(config) == config


def test_a_second_editor_cannot_overwrite_the_first_unawares_but_a_save_can_be_repeated(editor):
    first, second = change(editor, DRAWN), change(editor, DRAWN | {"seats": []})
    editor.save([first])
    editor.save([first])
    with pytest.raises(HTTPException, match="409"):
        editor.save([second])


def test_cameras_are_saved_together_so_a_door_can_change_camera(editor):
    save(editor, DRAWN)
    with pytest.raises(HTTPException, match="Door “rear” is drawn in two cameras"):
        editor.save([change(editor, DRAWN, "road")])
    editor.save([change(editor, DRAWN, "road"), change(editor, DRAWN | {"doors": []})])
    assert [len(camera.doors) for camera in editor.cameras] == [0, 1]


def cabin_in_force(state_dir, **configured_keys):
    return with_saved_zones(configured(state_dir, cameras=[{"name": "cabin"} | configured_keys])).cameras[0]


def test_the_camera_model_is_saved_and_what_was_not_changed_still_follows_the_files(tmp_path, editor):
    save(editor, DRAWN | MODELLED | {"lens": "normal"})
    cabin = cabin_in_force(tmp_path, lens="fisheye")
    assert (cabin.view, cabin.lens, cabin.floor[3].metres) == ("overhead", "fisheye", (4, 2))


def test_saved_masks_add_to_the_files_and_lift_none(tmp_path):
    config = configured(tmp_path, cameras=[{"name": "cabin", "masks": [FIXED_MASK]}])
    editor = Editor(SavedZones(config), lambda _: None)
    save(editor, DRAWN | {"masks": []})
    assert editor.cameras[0].masks == (FIXED_MASK,)
    save(editor, DRAWN | {"masks": [MASK]})
    assert editor.cameras[0].masks == (FIXED_MASK, MASK)
    added_later = ((0, 0.9), (1, 0.9), (1, 1))
    assert cabin_in_force(tmp_path, masks=[added_later, MASK]).masks == (added_later, MASK)


def test_a_version_1_file_leaves_the_camera_model_and_the_masks_as_configured(tmp_path):
    (tmp_path / "zones.json").write_text(VERSION_1)
    cabin = cabin_in_force(tmp_path, masks=[MASK], **MODELLED)
    assert (cabin.view, cabin.lens, len(cabin.floor), cabin.masks) == ("overhead", "fisheye", 4, (MASK,))


def test_a_failed_write_keeps_the_old_zones_on_disk_and_in_force(config, editor, applied, monkeypatch):
    def full_disk(_descriptor):
        raise OSError(28, "No space left on device")

    save(editor, DRAWN)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(HTTPException, match="No space left"):
        save(editor, DRAWN | {"seats": []})
    assert len(applied) == 1
    assert seat_names(editor.cameras) == seat_names(with_saved_zones(config).cameras) == ["2B"]


def test_a_version_1_file_opens_and_keeps_the_zones_of_an_absent_camera(config):
    path = config.state_dir / "zones.json"
    path.write_text(VERSION_1)
    editor = Editor(SavedZones(config), lambda cameras: None)
    cabin, road = editor.cameras
    assert (cabin.area[2], cabin.seats[0].kind, cabin.doors[0].inside) == ((1, 1), "bay", (0.5, 0.8))
    assert road == config.cameras[1]
    save(editor, DRAWN)
    assert "removed" in json.loads(path.read_text())["cameras"]


def test_a_newer_format_is_refused_and_left_alone(config):
    path = config.state_dir / "zones.json"
    path.write_text('{"version": 3}')
    with pytest.raises(InputError, match=r"zones\.json .*needs a newer cabinsight"):
        SavedZones(config)
    assert path.read_text() == '{"version": 3}'


def test_a_damaged_file_gives_the_configured_zones_and_a_warning_and_is_never_lost(config):
    cut, wrong = VERSION_1[:90].encode(), VERSION_1.replace("0.8", "8").encode()
    for number, content in enumerate([b"", cut, b"\xff\xff\xff", bytes(99), b"[]", wrong], start=1):
        (config.state_dir / "zones.json").write_bytes(content)
        saved = SavedZones(config)
        assert saved.config == config
        assert "zones.json are damaged" in saved.warnings[0]
        saved.save({"cabin": Zones(**DRAWN)}, confirmed=saved.withheld)
        assert saved.warnings == SavedZones(config).warnings == []
        assert (config.state_dir / f"zones.unused-{number}.json").read_bytes() == content


def test_zones_that_no_longer_fit_the_configuration_keep_their_masks_in_force(tmp_path, editor):
    save(editor, DRAWN | {"masks": [MASK]})
    saved = SavedZones(configured(tmp_path, cameras=[CAMERAS[0], {"name": "new", "doors": [DOOR]}]))
    assert (seat_names(saved.config.cameras), saved.config.cameras[0].masks) == (["1A"], (MASK,))
    assert "don't fit the configuration" in saved.warnings[0]


@given(st.text(min_size=1, max_size=64).filter(lambda name: name.isprintable() and name == name.strip()))
@example("${HOME}")
@example("$${HOME}")
@example("null")
@example("007")
def test_the_export_loads_over_the_next_buses_configuration(tmp_path_factory, name):
    folder = tmp_path_factory.getbasetemp()
    ours = (
        {"name": "cabin", "password": "secret", "rotate": 90, "aspect": "16:9"}
        | DRAWN
        | {"seats": [SEAT | {"name": name}]}
    )
    cameras = configured(folder, cameras=[ours | MODELLED | {"masks": [MASK]}]).cameras
    (folder / "zones.yaml").write_text(as_yaml(cameras), encoding="utf-8")
    (folder / "next.yaml").write_text("cameras: [{name: cabin, loop: true, area: [[0, 0], [1, 0], [1, 1]]}]")
    (loaded,) = load_config([folder / "next.yaml", folder / "zones.yaml"]).cameras
    assert loaded == cameras[0].model_copy(update={"loop": True, "password": None})
