"""The page forgets ended incidents after the retention, whatever the clock does."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from pipeline.web.state import State
from tests.support.events import health, incident
from tests.support.page import serving
from tests.support.parts import wait_for

NOW, UNSET = datetime(2027, 3, 1, tzinfo=UTC), datetime(1970, 1, 2, tzinfo=UTC)


def at(time, event):
    return event.model_copy(update={"time": time})


def test_an_ended_incident_leaves_the_list_and_the_disk_and_an_open_one_stays(tmp_path):
    over, going_on, file = uuid4(), uuid4(), tmp_path / "incidents.json"
    with serving(tmp_path) as (page, _):
        for event in (incident("start", going_on), incident("start", over), incident("end", over)):
            page.publish(at(NOW, event))
        page.publish(at(NOW + timedelta(hours=71), health()))
        wait_for(lambda: file.exists() and str(over) in file.read_text())
        page.publish(at(NOW + timedelta(hours=73), health()))
    assert (str(over) in file.read_text(), str(going_on) in file.read_text()) == (False, True)


@pytest.mark.parametrize("dated", [UNSET, NOW + timedelta(days=900)], ids=["1970", "years ahead"])
def test_one_with_a_wrong_date_goes_by_running_time(dated):
    state = State()
    state.update(at(dated, incident("end")))
    assert not state.expire(NOW, 0, retention_s=100)
    assert state.expire(NOW, 100, retention_s=100)
    assert not state.incidents
