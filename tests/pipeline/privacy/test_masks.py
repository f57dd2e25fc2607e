"""A saved mask holds, or else the camera's pictures are withheld."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.config.saved_zones import SavedZones, Zones
from tests.support.cuts import is_cut_short
from tests.support.events import configured
from tests.support.page import SEAT, serving, street_frame

MASK = ((0, 0), (0.2, 0), (0.2, 0.6))
FRONT, REAR = (
    {"name": "front", "source": "rtsp://a.example/1"},
    {"name": "rear", "source": "rtsp://b.example/1"},
)
MASKED, PLAIN = (
    Zones(area=None, seats=[SEAT], doors=(), masks=[MASK]),
    Zones(area=None, seats=[SEAT], doors=()),
)


def started(folder, *cameras):
    saved = SavedZones(configured(folder, cameras=cameras or [FRONT, REAR]))
    saved.update_copy()
    return saved


def outcome(saved):
    return {
        camera.name: "withheld" if camera.name in saved.withheld else "masked" if camera.masks else "open"
        for camera in saved.config.cameras
    }


def spoil(path, how):
    if how == "deleted":
        path.unlink(missing_ok=True)
    elif how == "cut" and path.exists():
        path.write_bytes(path.read_bytes()[:40])


@pytest.fixture
def folder(tmp_path):
    started(tmp_path).save({"front": MASKED})
    return tmp_path


@pytest.mark.parametrize(
    ("cameras", "expected"),
    [
        pytest.param([FRONT | {"name": "new"}, REAR], ["masked", "open"], id="renamed"),
        pytest.param([FRONT, REAR | {"name": "new"}], ["masked", "open"], id="the other renamed"),
        pytest.param([FRONT | {"source": "rtsp://c.example"}, REAR], ["masked", "open"], id="a new address"),
        pytest.param([{"name": "new", "source": "rtsp://c.example"}, REAR], ["withheld", "open"], id="both"),
        pytest.param(
            [FRONT | {"name": "rear"}, REAR | {"name": "front"}], ["withheld", "masked"], id="swapped"
        ),
        pytest.param([FRONT, FRONT | {"name": "twin"}], ["masked", "withheld"], id="listed twice"),
        pytest.param([FRONT | {"rotate": 180}, REAR], ["withheld", "open"], id="turned"),
        pytest.param([REAR], ["open"], id="removed"),
        pytest.param([FRONT, {"name": "new", "source": "rtsp://c.example"}], ["masked", "open"], id="added"),
    ],
)
def test_a_change_of_the_cameras_lifts_no_mask(folder, cameras, expected):
    saved = started(folder, *cameras)
    assert list(outcome(saved).values()) == expected
    saved.save({})
    assert outcome(started(folder, *cameras)) == outcome(saved)


def test_a_renamed_camera_keeps_its_seats_too(folder):
    saved = started(folder, FRONT | {"name": "new"})
    assert saved.config.cameras[0].seats == MASKED.seats
    assert "saved for camera front" in saved.warnings[0]


@pytest.mark.parametrize(
    ("zones", "masks", "expected"),
    [
        ("cut", "sound", ["masked", "open"]),
        ("deleted", "sound", ["masked", "open"]),
        ("sound", "cut", ["masked", "open"]),
        ("sound", "deleted", ["masked", "open"]),
        ("cut", "cut", ["withheld", "withheld"]),
        ("cut", "deleted", ["withheld", "withheld"]),
        ("deleted", "cut", ["withheld", "withheld"]),
    ],
)
def test_a_lost_file_lifts_no_mask_and_is_reported(folder, zones, masks, expected):
    spoil(folder / "zones.json", zones)
    spoil(folder / "masks.json", masks)
    for _ in range(2):
        saved = started(folder)
        assert list(outcome(saved).values()) == expected
        assert bool(saved.warnings) == (zones != "sound")


def test_masks_from_before_the_copy_existed_are_copied_at_the_first_start(folder):
    spoil(folder / "masks.json", "deleted")
    started(folder)
    spoil(folder / "zones.json", "deleted")
    assert outcome(started(folder))["front"] == "masked"


def test_each_withheld_camera_needs_its_own_confirmation_or_a_new_mask(folder):
    spoil(folder / "zones.json", "cut")
    spoil(folder / "masks.json", "cut")
    started(folder).save({"front": PLAIN})
    saved = started(folder)
    assert outcome(saved) == {"front": "withheld", "rear": "withheld"}
    saved.save({"front": MASKED})
    assert outcome(saved) == outcome(started(folder)) == {"front": "masked", "rear": "withheld"}
    saved.save({}, confirmed=["rear"])
    assert outcome(saved) == outcome(started(folder)) == {"front": "masked", "rear": "open"}


def test_a_power_cut_while_saving_lifts_no_mask_that_was_kept(tmp_path):
    for step in itertools.count():
        started(folder := tmp_path / str(step)).save({"front": MASKED})
        spoil(folder / "zones.json", "cut")
        was_cut = is_cut_short(lambda folder=folder: started(folder).save({"rear": MASKED}), step)
        assert outcome(started(folder))["front"] == "masked"
        if not was_cut:
            break
    assert step > 3


_SOURCES = st.permutations(["rtsp://a.example/1", "rtsp://b.example/1"])
_STEPS = st.tuples(
    st.lists(st.sampled_from(["front", "rear", "new", "other"]), min_size=2, max_size=2, unique=True),
    _SOURCES,
    st.sampled_from(["zones.json", "none"]),
    st.sampled_from(["cut", "deleted"]),
    st.booleans(),
)


@settings(max_examples=60)
@given(st.lists(_STEPS, max_size=5))
def test_no_series_of_renames_lost_zones_and_saves_uncovers_the_picture(tmp_path_factory, steps):
    started(folder := tmp_path_factory.mktemp("state")).save({"front": MASKED})
    for names, sources, file, how, saves in steps:
        spoil(folder / file, how)
        saved = started(folder, *({"name": n, "source": s} for n, s in zip(names, sources, strict=True)))
        assert outcome(saved)[names[sources.index(FRONT["source"])]] != "open"
        if saves:
            saved.save({})


def test_the_page_withholds_the_picture_and_says_why_until_the_masks_are_confirmed(folder):
    with serving(folder, cameras=[{"name": "new"}]) as (page, client):
        page.show("new", street_frame(), ())
        view = client.get("/page/view", params={"camera": "new", "picture": True}).json()
        assert view["picture"] is None
        assert "it may be camera front" in view["withheld"]
        assert client.get("/page/cameras").json()[0]["withheld"] == view["withheld"]
        assert client.post("/page/confirmed-masks", json={"camera": "new"}).json()[0]["withheld"] is None
        later = client.get("/page/view", params={"camera": "new", "picture": True, "seen": view["stamp"]})
        assert later.json()["picture"]
