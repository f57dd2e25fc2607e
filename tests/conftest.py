import os

import pytest
from hypothesis import settings

from tests.support.broker import Mosquitto, Subscriber
from tests.support.parts import CACHE, missing

os.environ["CABINSIGHT_MODELS"] = str(CACHE / "models")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def weights():
    path = CACHE / "models" / "yolo11n-pose.pt"
    return path if path.exists() else missing(f"{path} is not here; `make test` gets it")


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def subscriber(broker):
    with Subscriber(broker.port) as subscribed:
        yield subscribed
