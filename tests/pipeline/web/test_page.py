import base64
import re
import subprocess
import threading
from dataclasses import replace
from uuid import uuid4

import cv2
import numpy as np
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from pipeline.events.cabin import Counts
from pipeline.events.health import CameraHealth
from pipeline.sources.frame import Frame
from pipeline.web import page as page_module
from pipeline.web.state import ENDED_INCIDENTS_KEPT, State
from tests.support import events
from tests.support.page import passenger, serving, street_frame
from tests.support.parts import ROOT, program, wait_for

RULES = ROOT / "deploy" / "prometheus" / "alerts.yml"
CAMERA = CameraHealth(state="online", fps=25, analysed_fps=2, frame_age_s=0.2, dropped=3)


@pytest.fixture
def served(tmp_path):
    with serving(tmp_path) as page_and_client:
        yield page_and_client


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def picture(client, camera):
    address = client.get("/page/view", params={"camera": camera, "picture": True}).json()["picture"]
    jpeg = np.frombuffer(base64.b64decode(address.partition(",")[2]), np.uint8)
    return cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)


def test_the_state_is_null_and_then_the_latest_events(served):
    page, client = served
    assert client.get("/api/state").json() == {"occupancy": None, "health": None}
    occupancy, health = events.occupancy(sitting=4), events.health()
    for event in (events.occupancy(sitting=1), occupancy, health, events.door()):
        page.publish(event)
    expected = {"occupancy": occupancy.model_dump(mode="json"), "health": health.model_dump(mode="json")}
    assert client.get("/api/state").json() == expected
    assert set(client.get("/openapi.json").json()["paths"]) == {"/api/state", "/healthz", "/metrics"}


def test_the_health_check_fails_when_the_daemon_falls_silent(served, monkeypatch):
    _, client = served
    assert client.get("/healthz").status_code == 200
    monkeypatch.setattr(page_module, "STALLED_S", 0)
    assert client.get("/healthz").status_code == 503


def test_metrics_follow_the_events_and_unknown_is_not_zero(served):
    page, client = served
    for event in (events.occupancy(sitting=4), events.incident(), events.door("front", totals=(9, 2))):
        page.publish(event)
    known = samples(client)
    page.publish(events.occupancy().model_copy(update=dict(Counts()) | {"quality": "none"}))
    blind = samples(client)
    assert known["cabinsight_passengers", "sitting"] == 4
    assert known["cabinsight_incidents_total", "fall"] == known["cabinsight_incidents_open", "fall"] == 1
    assert (known["cabinsight_boardings_total", "front"], known["cabinsight_boardings_total", "rear"]) == (
        9,
        7,
    )
    assert ("cabinsight_passengers", "sitting") not in blind
    assert blind["cabinsight_occupancy_quality", "none"] == 1


def test_promtool_accepts_the_metrics_and_the_rules_use_only_those(served):
    page, client = served
    page.publish(events.occupancy())
    page.publish(events.health().model_copy(update={"cameras": {'the "front"': CAMERA}}))
    subprocess.run(
        [program("promtool"), "check", "metrics"], input=client.get("/metrics").content, check=True
    )
    subprocess.run([program("promtool"), "check", "rules", RULES], check=True)
    offered = {name for name, *_ in samples(client)}
    assert "cabinsight_camera_discarded_total" in offered
    assert all(name.startswith("cabinsight_") for name in offered)
    assert set(re.findall(r"cabinsight_(?!fleet)\w+", RULES.read_text())) <= offered


def test_a_camera_alerts_when_it_stays_down_but_not_for_a_blip(tmp_path):
    series = [
        {"series": f'cabinsight_camera_state{{camera="{camera}", state="online"}}', "values": values}
        for camera, values in {"dead": "1 0x9", "blip": "1 0 0 1x7"}.items()
    ]
    firing = 'count by (alertname, camera) (ALERTS{alertstate="firing"})'
    expected = [{"labels": '{alertname="CabinsightCameraDown", camera="dead"}', "value": 1}]
    check = {"expr": firing, "eval_time": "9m", "exp_samples": expected}
    case = {"interval": "1m", "input_series": series, "promql_expr_test": [check]}
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": [case]}))
    subprocess.run([program("promtool"), "test", "rules", tmp_path / "test.yml"], check=True)


def test_a_picture_is_made_only_on_request_and_once_for_all_viewers(served, monkeypatch):
    page, client = served
    frame, made, image = street_frame(), [], Frame.image
    monkeypatch.setattr(Frame, "image", lambda self, size: made.append(self.time_s) or image(self, size))
    for time_s in range(5):
        page.show("cabin", replace(frame, time_s=time_s), [passenger(0.5, 0.5)])
    skeletons = client.get("/page/view", params={"camera": "cabin", "picture": False}).json()
    assert (made, skeletons["picture"], skeletons["people"][0]["posture"]) == ([], None, "sitting")
    assert picture(client, "cabin").shape == picture(client, "cabin").shape == (1080, 810)
    assert made == [4]
    again = client.get("/page/view", params={"camera": "cabin", "picture": True, "seen": skeletons["stamp"]})
    assert again.status_code == 204


def test_heads_are_blurred_and_a_road_picture_is_too_coarse_for_faces(served):
    page, client = served

    def sharpness_of_a_face(time_s, people):
        page.show("cabin", replace(street_frame(), time_s=time_s), people)
        return cv2.Laplacian(picture(client, "cabin")[415:475, 95:150], cv2.CV_32F).var()

    sharp, seated = sharpness_of_a_face(-1, []), replace(passenger(0.15, 0.455), seat="1A")
    found, missed = sharpness_of_a_face(0, [seated]), sharpness_of_a_face(20, [])
    assert found == missed == sharpness_of_a_face(86_400, []) < sharp / 10  # The camera has frozen.
    page.show("road", street_frame(), ())
    assert max(picture(client, "road").shape) == 128


def test_a_seated_skeleton_does_not_blink_and_is_never_drawn_twice(served):
    page, client = served
    frame, seated = street_frame(), replace(passenger(0.2, 0.6), seat="1A")

    def drawn(time_s, *people):
        page.show("cabin", replace(frame, time_s=time_s), people)
        return len(client.get("/page/view", params={"camera": "cabin", "picture": False}).json()["people"])

    assert drawn(0, seated, replace(passenger(0.6, 0.3, "standing"), track=2)) == 2
    assert [drawn(1), drawn(2, replace(seated, track=3)), drawn(3), drawn(6)] == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/page/view?camera=nowhere&picture=true", None, 404),
        ("POST", "/page/ask", {"camera": "nowhere", "text": "Anyone?"}, 404),
        ("POST", "/page/ask", ["Anyone?"], 422),
        ("PUT", "/page/zones", [{"camera": "cabin"}], 422),
        ("PUT", "/page/zones", [{"camera": "nowhere", "revision": "", "zones": None}], 404),
        ("PUT", "/page/trial", {"on": True}, 409),
        ("POST", "/page/suggestions", {"camera": "cabin", "seats": [{"name": "1A"}]}, 422),
    ],
)
def test_a_bad_request_gets_a_reason(served, method, path, body, status):
    response = served[1].request(method, path, json=body)
    assert (response.status_code, bool(response.json()["detail"])) == (status, True)


def test_stopping_ends_an_answer_that_is_still_awaited(tmp_path):
    def ask(_request_id, _camera, _text, _now_s, on_token):
        on_token("Two")

    with (
        serving(tmp_path, ask=ask) as (page, client),
        client.stream("POST", "/page/ask", json={"camera": "cabin", "text": "How many?"}) as answer,
    ):
        lines = answer.iter_lines()
        assert next(lines) == '{"piece": "Two"}'
        page.stop()
        assert "stopping" in next(lines)


def test_old_incidents_are_forgotten_but_never_an_open_one():
    state, still_open = State(), events.incident()
    state.update(still_open)
    for incident_id in (uuid4() for _ in range(3 * ENDED_INCIDENTS_KEPT)):
        state.update(events.incident("start", incident_id))
        state.update(events.incident("end", incident_id))
    assert len(state.incidents) == ENDED_INCIDENTS_KEPT + 1
    assert [record.incident_id for record in state.open_incidents] == [still_open.incident_id]


def test_a_saved_mask_covers_the_last_picture_of_a_camera_that_sends_no_more(served):
    page, client = served
    page.show("cabin", street_frame(), [])
    assert picture(client, "cabin")[:500, :400].max() > 200
    cabin = client.get("/page/cameras").json()[0]
    zones = cabin["zones"] | {"masks": [[[0, 0], [0.6, 0], [0.6, 0.6], [0, 0.6]]]}
    client.put("/page/zones", json=[{"camera": "cabin", "revision": cabin["revision"], "zones": zones}])
    assert picture(client, "cabin")[:500, :400].max() < 10


def listed(tmp_path, *published, **options):
    """Run the page once. Gives the incidents that it ends with, and the metric of open falls."""
    with serving(tmp_path, **options) as (page, client):
        for event in published:
            page.publish(event)
        incidents = client.get("/page/overview").json()["incidents"]
        open_falls = samples(client)["cabinsight_incidents_open", "fall"]
    wait_for(lambda: "incident history" not in [thread.name for thread in threading.enumerate()])
    return incidents, open_falls


def test_incidents_outlive_a_restart_and_the_outbox_says_which_are_open(tmp_path):
    down, over, never_sent = events.incident(), events.incident(), events.incident()
    ending = events.incident("end", over.incident_id).model_copy(update={"end_reason": "interrupted"})
    caption = events.caption("Someone lies in the aisle.", down.incident_id)
    before, _ = listed(tmp_path, never_sent, over, ending, down, caption)
    assert listed(tmp_path, open_incidents=[down]) == (before[:2], 1)
    assert listed(tmp_path, vehicle={"id": "a-clone"}) == ([], 0)


@pytest.mark.parametrize("content", [b"", b'{"version": 1, "owner": "city/bus-42", "incid'])
def test_an_open_incident_shows_even_if_the_pages_own_list_is_damaged(tmp_path, content):
    (tmp_path / "incidents.json").write_bytes(content)
    (incident,), open_falls = listed(tmp_path, open_incidents=[events.incident()])
    assert (incident["kind"], incident["started"], incident["ended"], open_falls) == ("fall", None, None, 1)
