"""Captions, as the daemon and `analyze` use them: frames and reports in, `caption` events out."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from pipeline.cabin.vehicle import Vehicle
from pipeline.captions.buffer import FrameBuffer, at_rate
from pipeline.captions.composing import Composer, Words
from pipeline.captions.fetch import setup_of
from pipeline.captions.follow_ups import FollowUps
from pipeline.captions.jobs import Cause, Job, JobQueue, Urgency
from pipeline.captions.questions import Gate, RateLimit, parse_question
from pipeline.captions.runner import Runner
from pipeline.captions.triggers import Triggers
from pipeline.checks.gpu import intel_gpus
from pipeline.config.cameras import Camera
from pipeline.config.root import Config
from pipeline.events.cabin import Counts, Incident, Signals
from pipeline.events.caption import Caption, CaptionerHealth, Window
from pipeline.sources.frame import Frame

logger = logging.getLogger(__name__)

_OPEN_WINDOWS = 64
"""Overlapping windows of a camera merge, so this bound is not reached in practice."""
_SLOW_S = 60.0


class Captions:
    """Thread-safe, and only `drain` waits for the model. Any thread may call `emit`, with no lock held."""

    def __init__(
        self,
        config: Config,
        emit: Callable[[Caption], object],
        utc: Callable[[float], datetime],
        open_incidents: Sequence[Incident] = (),
    ) -> None:
        self._settings = config.captioner
        self._is_on = config.captioner.backend != "none"
        self._cameras = config.cameras or (Camera(),)
        self._emit, self._utc = emit, utc
        self._runner = Runner(setup_of(self._settings), self._compose, self._report)
        self._gate = Gate([camera.name for camera in self._cameras])
        self._refusals = RateLimit()
        self._gpus = intel_gpus()
        self._lock = threading.Lock()
        self._latency_s: float | None = None
        self._clock = (0.0, time.monotonic())
        """The caller's latest time and when it came. In `analyze` it stands still while the model works."""
        self.buffers = {camera.name: FrameBuffer(camera.masks) for camera in self._cameras}
        """By camera. `keep` fills them for every reader, even with captions off."""
        self.reset([incident for incident in open_incidents if incident.camera in self.buffers])

    def reset(self, open_incidents: Sequence[Incident] = ()) -> None:
        """Forget frames, timers and counts, for a new recording. The model stays loaded."""
        with self._lock:
            for buffer in self.buffers.values():
                buffer.clear()
            self._triggers = Triggers(self._settings, self._cameras)
            self._follow_ups = FollowUps(open_incidents)
            self._routine_texts: dict[str | None, str | None] = {}
            self._open = JobQueue(_OPEN_WINDOWS)
            self._counts, self._signals = Counts(), Signals()

    def start(self) -> None:
        if self._is_on:
            self._runner.start()

    def keep(self, camera: str, frame: Frame) -> None:
        if self._is_on:
            profile = self._runner.profile
            self.buffers[camera].need("captions", profile.rate_hz, profile.kept_side_px)
        self.buffers[camera].keep(frame)

    def update(
        self,
        now_s: float,
        reports: Sequence[object],
        vehicle: Vehicle,
        seen_s: Mapping[str, float] | None = None,
    ) -> None:
        """`seen_s` has, by camera, the time of the frame that decided the reports, if that is not now."""
        if not self._is_on:
            return
        with self._lock:
            self._clock = now_s, time.monotonic()
            self._counts, self._signals = vehicle.counts, vehicle.signals
            causes = self._triggers.update(now_s, reports, seen_s)
            causes += self._follow_ups.update(now_s, reports, vehicle.people)
            ended = self._open_windows(causes) + self._open.take_ended(now_s)
        self._close(ended, now_s)

    def ask(
        self,
        request_id: str,
        camera: str | None,
        text: str,
        now_s: float,
        on_token: Callable[[str], None] | None = None,
    ) -> str | None:
        """Returns why the question is refused, or None if a `caption` with this `request_id` will follow."""
        if not (self._is_on and self._settings.ask):
            return "questions are off; captioner.ask turns them on"
        with self._lock:
            self._clock = (now_s, time.monotonic())
            camera = camera or self._triggers.busiest_camera()
            refusal = self._gate.refusal(request_id, camera, text, now_s)
            # Refusals are stored events too, so a flood of questions must not become a flood of them.
            tell = refusal is not None and self._refusals.admits(now_s)
        job = Job.of(
            Cause("ask", Urgency.ASK, camera, now_s, request_id=request_id, question=text, on_token=on_token)
        )
        if refusal is None:
            self._close([job], now_s)
        elif tell:
            self._report(replace(job, counts=self._counts, signals=self._signals), None, refusal)
        return refusal

    def on_ask_message(self, payload: bytes, retained: bool, now_s: float) -> None:
        """A retained question is ignored: it would be asked again at every connection."""
        if retained or not payload or not self._settings.ask:
            return
        if not (question := parse_question(payload)):
            logger.warning("Ignored a question that is not JSON with the strings request_id, camera and text")
            return
        with self._lock:
            if self._gate.is_repeat(question.request_id):
                return
        self.ask(question.request_id, question.camera, question.text, now_s)

    def drain(self, now_s: float, final: bool) -> None:
        """Wait for every queued job. `final` ends a recording, and closes the windows that are open."""
        if self._is_on and final:
            with self._lock:
                self._clock = (now_s, time.monotonic())
                ended = self._open_windows(self._triggers.finish(now_s)) + self._open.take_ended()
            self._close(ended, now_s)
        self._runner.drain()

    def stop(self) -> None:
        """Each incident or question that has no caption yet gets one with an `error`."""
        self._runner.stop()
        with self._lock:
            unfinished = self._open.take_ended()
        self._close(unfinished, self._clock[0])

    def health(self) -> CaptionerHealth:
        if not self._is_on:
            return CaptionerHealth(state="off")
        return self._runner.health().model_copy(update={"latency_s": self._latency_s})

    def warnings(self) -> list[str]:
        found = []
        if fallback := self._runner.fallback:
            health = self.health()
            found.append(f"The captioner fell back to {health.model} on {health.device}, since {fallback}.")
        if self._gpus and (self.health().device or "").lower() == "cpu":
            found.append(
                "An Intel GPU is present, but the captioner runs on the CPU. `cabinsight check` says why."
            )
        if self._runner.busy_s > _SLOW_S:
            found.append(
                "A caption has taken over a minute. The captioner gets only the CPU time that is left over."
            )
        return found

    def _open_windows(self, causes: Iterable[Cause]) -> list[Job]:
        """Returns the windows that have to close early for want of room."""
        return [pushed_out for cause in causes if (pushed_out := self._open.add(Job.of(cause)))]

    def _close(self, windows: Iterable[Job], now_s: float) -> None:
        for window in sorted(windows, key=lambda job: -job.lead.urgency):
            buffer = self.buffers.get(window.lead.camera or "")
            kept = buffer.cut(window.start_s, window.end_s) if buffer else ()
            shots = tuple(at_rate(kept, self._runner.profile.rate_hz))
            end_s = min(window.end_s, now_s)
            job = replace(window, end_s=end_s, shots=shots, counts=self._counts, signals=self._signals)
            with self._lock:
                nearby = self._triggers.nearby.get(window.lead.camera or "")
                job = replace(job, nearby=nearby, person=self._follow_ups.person_of(job))
            if shots:
                self._runner.submit(job)
            else:
                self._report(job, None, "the camera gave no pictures in this window")

    def _compose(self, composer: Composer, job: Job) -> Words | None:
        # A mask may have been saved while the job was queued.
        job = replace(job, shots=tuple(map(self.buffers[job.lead.camera or ""].masked, job.shots)))
        roads = {camera.name for camera in self._cameras if camera.role == "road"}
        return composer.of_job(job, road_cameras=roads, configured=self._settings.prompts)

    def _is_news(self, job: Job, words: Words | None) -> bool:
        """Whether a routine caption says something that this camera's last one did not."""
        before = self._routine_texts.get(job.lead.camera)
        self._routine_texts[job.lead.camera] = words.text if words else None
        return words is not None and words.text != before

    def _report(self, job: Job, words: Words | None, error: str | None) -> None:
        if job.lead.is_routine and (error or not self._is_news(job, words)):  # `health` has the errors.
            return
        given_s, given_at_s = self._clock
        now_s = given_s + time.monotonic() - given_at_s
        start_s = job.shots[0].time_s if job.shots else job.start_s
        for cause in job.causes:
            latency_s = round(max(0.0, now_s - cause.time_s), 3)
            if words:
                self._latency_s = latency_s
            self._emit(
                Caption(
                    incident_id=cause.incident_id,
                    request_id=cause.request_id,
                    trigger=cause.trigger,
                    camera=cause.camera,
                    text=words and words.text,
                    checked=words and words.checked,
                    error=error,
                    model=self._runner.health().model or self._settings.model,
                    window=Window(start=self._utc(start_s), end=self._utc(job.end_s)),
                    latency_s=latency_s,
                    counts=job.counts,
                    signals=job.signals,
                    surroundings=job.nearby,
                )
            )
