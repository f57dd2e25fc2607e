import os
import signal
from functools import partial
from importlib import import_module

import pytest
from hypothesis import settings

from tests.support.broker import Mosquitto, Subscriber
from tests.support.parts import CACHE, missing

os.environ["CABINSIGHT_MODELS"] = str(CACHE / "models")

signal.signal(
    signal.SIGINT, signal.default_int_handler
)  # A background job ignores it, and so would its children.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_timeout_set_timer(settings):
    """Ring again until the test ends, since its clean-up may hang too."""
    result = yield
    if settings.method == "signal":
        signal.setitimer(signal.ITIMER_REAL, settings.timeout, 10)
    return result


@pytest.fixture(scope="session")
def weights():
    path = CACHE / "models" / "yolo11n-pose.pt"
    return path if path.exists() else missing(f"{path} is not here; `make test` gets it")


@pytest.fixture
def captioner_at_normal_priority(monkeypatch):
    """The captioner's worker runs only on idle CPU time, of which parallel tests leave none."""
    for module in ("pipeline.captions.service", "pipeline.checks.captioner"):
        monkeypatch.setattr(f"{module}.setup_of", partial(import_module(module).setup_of, low_priority=False))


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def subscriber(broker):
    with Subscriber(broker.port) as subscribed:
        yield subscribed
