import re

import pytest

from pipeline.config.loader import load_config
from tests.support import reference
from tests.support.parts import ROOT


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    monkeypatch.setenv("DEPOT_PASSWORD", "one")
    monkeypatch.setenv("CAMERA_PASSWORD", "two")


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.name)
def test_each_example_is_ready_to_run(path):
    config = load_config([path])
    assert config.vehicle.seats
    assert config.cameras
    assert all(camera.source for camera in config.cameras)


def test_the_manuals_layers_merge_as_it_says(tmp_path):
    blocks = re.findall(r"```yaml\n# (\w+\.yaml)(.*?)```", reference.PAGE.read_text(), re.DOTALL)
    for name, rest in blocks:
        (tmp_path / name).write_text(f"#{rest}")
    config = load_config([tmp_path / name for name, _ in blocks])
    (camera,) = config.cameras
    assert (config.vehicle.fleet, config.vehicle.seats, config.vehicle.id) == ("city", 32, "0042")
    assert (len(camera.seats), camera.rotate) == (1, 180)


def test_the_key_tables_are_current():
    assert reference.PAGE.read_text() == reference.page(), "run: python -m tests.support.reference"
