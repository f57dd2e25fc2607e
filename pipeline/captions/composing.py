"""From a job or a file to a caption's words: what the model is shown and asked, and what is then said."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from pipeline.captions import moments, statements
from pipeline.captions.jobs import AFTER_S, FALLEN, Job
from pipeline.captions.motion import is_moving
from pipeline.captions.statements import (
    FLOOR,
    IN_A_CABIN,
    IN_THE_WAY,
    NOTHING_SEEN,
    ON_A_ROAD,
    Observation,
    Tracked,
)
from pipeline.config.captioner import PromptSubject
from vlm.prompts import closed_question
from vlm.supervisor import Captioner
from vlm.types import Clip, Shot

_DESCRIBE = "Describe in one sentence what is visible, and where it is."
_DISCREETLY = "Say only what is visible, leaving out identity, ethnicity and health."
_MOVING_MPS = 0.5
"""Below this, a satellite receiver's speed is noise."""


@dataclass(frozen=True)
class Words:
    text: str
    checked: bool = True
    """False for the model's free words."""


@dataclass(frozen=True)
class Composer:
    """Makes one caption."""

    captioner: Captioner
    is_wanted: Callable[[], bool] = lambda: True

    def of_job(
        self, job: Job, *, road_cameras: Collection[str], configured: Mapping[PromptSubject, str]
    ) -> Words | None:
        """None for a routine job in which nothing was seen."""
        lead, faces_road = job.lead, job.lead.camera in road_cameras
        counts = (job.nearby.model_dump() if job.nearby else {}) if faces_road else job.counts.model_dump()
        measured = _in_words(job, counts if faces_road else {"passengers": job.counts.total})
        if lead.question:
            background = _filled(configured.get("ask", f"{{measured}} {_DISCREETLY}"), measured)
            return self.answer(Clip(job.shots), " ".join(lead.question.split()), background, lead.on_token)
        # On the road, what matters is what lay ahead at the trigger.
        shots = [shot for shot in job.shots if not faces_road or shot.time_s <= lead.time_s] or job.shots[:1]
        if prompt := configured.get("road" if faces_road else lead.trigger):
            return self.answer(Clip(shots, job.box), _filled(prompt, measured))
        if job.person:
            return Words(self._of_person(job, job.person))
        clip = Clip(shots, job.box)
        if faces_road or not lead.incident_id or job.counts.lying == 0:
            observations = (
                [*(IN_THE_WAY if lead.incident_id else ()), *ON_A_ROAD] if faces_road else IN_A_CABIN
            )
            observations = [each for each in observations if counts.get(each.count or "") != 0]
            seen = statements.sentences(observations, self._scores(clip, observations))
        else:
            on_the_floor, things = self._look_at_floor(clip)
            seen = [FLOOR.sentence] * bool(on_the_floor) + things
        return Words(" ".join(seen) or NOTHING_SEEN) if seen or lead.incident_id else None

    def of_file(self, shots: Iterable[Shot]) -> Words:
        """No tracker follows the people in a file, so it never says that anyone got up."""
        on_the_floor, things = self._look_at_floor(clip := moments.worst(shots))
        seen = {True: [FLOOR.sentence], False: [], None: ["Can't tell whether anyone is down."]}[on_the_floor]
        if not clip.box:  # In a close-up, someone on all fours passes for a dog.
            seen += things
        text = " ".join(seen) or NOTHING_SEEN
        return Words(f"At {clip.shots[-1].time_s:.0f} s: {text}" if seen and clip.shots[1:] else text)

    def answer(
        self, clip: Clip, prompt: str, background: str = "", on_token: Callable[[str], None] | None = None
    ) -> Words:
        """A yes-or-no question goes without the background, which would sway the answer."""
        if question := closed_question(prompt):
            (score,) = self.captioner.weigh(clip, [question], self.is_wanted)
            return Words(statements.answer(question, score))
        prompt = f"{background}\n{prompt}".strip()
        return Words(self.captioner.describe(clip, prompt, on_token, self.is_wanted), checked=False)

    def _of_person(self, job: Job, person: Tracked) -> str:
        # A first window opens before the fall, and only what follows it tells how they are now.
        since_s = job.end_s - AFTER_S if job.lead.phase == "start" else job.start_s
        shots = [shot for shot in job.shots if shot.time_s >= since_s] or job.shots[-1:]
        on_the_floor, said = self._look_at_floor(Clip(shots, person.box))[0], []
        if any(cause.trigger in FALLEN for cause in job.causes):
            said.append(statements.still_down(person, on_the_floor))
        if not person.is_up:
            if person.posture or on_the_floor:
                moving = is_moving(shots, person.box, person.neighbours)
                said.append(statements.movement_and_company(person, moving))
            else:
                said.append("Can't tell whether they move, or whether anyone is with them.")
        return " ".join(said)

    def _look_at_floor(self, clip: Clip) -> tuple[bool | None, list[str]]:
        """Whether someone lies there, and sentences on the things that are seen."""
        score, *things = self._scores(clip, [FLOOR, *IN_A_CABIN])
        return statements.is_on_the_floor(score, things), statements.sentences(IN_A_CABIN, things)

    def _scores(self, clip: Clip, observations: Sequence[Observation]) -> list[float | None]:
        return self.captioner.weigh(clip, [each.question for each in observations], self.is_wanted)


def _filled(prompt: str, measured: str) -> str:
    return prompt.replace("{measured}", measured).replace("{question}", _DESCRIBE).strip()


def _in_words(job: Job, counts: Mapping[str, int | None]) -> str:
    """What was measured. A count of none is left out, since a small model sees whatever is named."""
    facts = [f"{name.capitalize()} counted: {count}." for name, count in counts.items() if count]
    if (speed_mps := job.signals.speed_mps) is not None:
        facts.append("The vehicle is moving." if speed_mps >= _MOVING_MPS else "The vehicle has stopped.")
    if job.signals.doors_open is not None:
        facts.append("A door is open." if job.signals.doors_open else "The doors are closed.")
    return " ".join(facts)
