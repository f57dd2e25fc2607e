"""How soon a still reaches the depot over a poor link, and what a clip on its way costs an alert.

    python -m benchmarks.pictures

The vehicle's own delivery and picture code, a real Mosquitto and a real depot. The camera is a busy
photograph with noise, and the incidents are scripted. The exit status is 1 if a still is late.
"""

import random
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from benchmarks.fleet import spread
from pipeline.captions.buffer import FrameBuffer
from pipeline.privacy import clips
from pipeline.privacy.pictures import Pictures
from pipeline.sources.frame import Frame
from tests.support.broker import Mosquitto
from tests.support.depot import command
from tests.support.events import configured, delivering, health, incident
from tests.support.media import STREET
from tests.support.parts import wait_for
from tests.support.uplink import Uplink

BYTES_PER_S, ROUND_TRIP_S = 32_000, 0.15
STILL_TARGET_S = 4.0
"""In the API. The dashboard asks every second, and must show it within five."""
ROUNDS = 8


def film(ring, pictures, stop):
    photograph = cv2.resize(cv2.imread(str(STREET))[200:800], (640, 480))
    while not stop.wait(0.1):
        image = cv2.add(photograph, np.random.randint(0, 8, photograph.shape, np.uint8))
        frame = Frame(av.VideoFrame.from_ndarray(image, format="bgr24"), time.monotonic())
        ring.keep(frame)
        pictures.show("cabin", frame, [])


def measure(api, delivery, pictures):
    waits_s = defaultdict(list)

    def media(case_id, kind):
        return [file for file in api.get(f"/api/cases/{case_id}").json()["media"] if file["kind"] == kind]

    def fall(link):
        time.sleep(random.uniform(0.5, 1))
        event, raised_s = incident(), time.monotonic()
        delivery.publish(event)
        pictures.add_incident(event, raised_s)
        case_id = wait_for(lambda: api.get(f"/api/incidents/{event.incident_id}").json().get("case_id"))
        waits_s[f"alert, {link}"].append(time.monotonic() - raised_s)
        own = {"incident_id": str(event.incident_id), "complete": True}.items()
        wait_for(lambda: any(own <= file.items() for file in media(case_id, "still")))
        waits_s[f"still, {link}"].append(time.monotonic() - raised_s)
        return case_id

    time.sleep(10)  # A whole clip's worth of frames.
    case_id, *_ = [fall("idle link") for _ in range(ROUNDS)]
    api.post(f"/api/cases/{case_id}/requests", json={"kind": "clip"}).raise_for_status()
    wait_for(lambda: media(case_id, "clip"))
    for _ in range(ROUNDS):
        fall("behind clips")
    assert not all(file["complete"] for file in media(case_id, "clip")), "the clips were too soon done"
    for name, values_s in sorted(waits_s.items()):
        print(f"{name}: {spread(values_s)}")
    for kind in ("still", "clip"):
        print(f"largest {kind}: {max(file['size_bytes'] for file in media(case_id, kind))} bytes")
    return max(map(max, waits_s.values())) <= STILL_TARGET_S


def main():
    clips.STOP_TIMEOUT_S = 300  # Python can't exit while a clip is being encoded.
    with (
        TemporaryDirectory() as folder,
        Mosquitto(Path(folder), "allow_anonymous true\nset_tcp_nodelay true") as broker,
        command("--mqtt", broker.url, "--db", f"{folder}/fleet.db") as (_, api),
        Uplink(broker.port, BYTES_PER_S, ROUND_TRIP_S) as uplink,
        delivering(folder, uplink.url) as delivery,
    ):
        config = configured(folder, cameras=[{"name": "cabin"}], clips={"keep": True, "send": True})
        pictures, stop = Pictures(config, {"cabin": (ring := FrameBuffer())}, delivery), threading.Event()
        threading.Thread(target=film, args=[ring, pictures, stop], daemon=True).start()
        delivery.publish(health().model_copy(update={"pictures": pictures.health()}))
        met = measure(api, delivery, pictures)
        stop.set()
        pictures.stop()
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
