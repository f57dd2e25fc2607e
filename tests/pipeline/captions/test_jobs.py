from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.captions.jobs import QUEUE_LENGTH, Cause, Job, JobQueue, Urgency

URGENCIES = {
    "timer": Urgency.TIMER,
    "occupancy_change": Urgency.OCCUPANCY,
    "ask": Urgency.ASK,
    "door_obstructed": Urgency.WARNING,
    "fall": Urgency.CRITICAL,
}


def job(trigger, time_s=0.0, camera="cabin", box=(0.1, 0.5, 0.3, 0.9)):
    incident_id = uuid4() if trigger in ("fall", "door_obstructed") else None
    return Job.of(Cause(trigger, URGENCIES[trigger], camera, time_s, incident_id, box))


def emptied(queue):
    return [[cause.trigger for cause in queue.take().causes] for _ in range(len(queue))]


@pytest.mark.parametrize(
    ("jobs", "order"),
    [
        ([job("timer"), job("ask", 20), job("fall", 40)], [["fall"], ["ask"], ["timer"]]),
        ([job("door_obstructed"), job("fall", 3)], [["fall"], ["door_obstructed"]]),
        ([job("timer"), job("fall", 1)], [["fall"]]),
        ([job("fall"), job("fall", 1, "rear")], [["fall"], ["fall"]]),
        ([job("fall"), job("fall", 6)], [["fall"], ["fall"]]),
        ([job("fall"), job("fall", 5), job("fall", 10)], [["fall", "fall"], ["fall"]]),
        ([job("ask"), job("ask"), job("fall")], [["fall"], ["ask"], ["ask"]]),
    ],
    ids=[
        "severity",
        "a person and a door",
        "routine absorbed",
        "two cameras",
        "apart",
        "too long",
        "questions",
    ],
)
def test_jobs_merge_and_leave_by_severity(jobs, order):
    queue = JobQueue()
    assert not any([queue.add(each) for each in jobs])  # noqa: C419 (every one must be added)
    assert emptied(queue) == order


def test_a_merged_window_spans_both_but_never_holds_two_people():
    both = job("fall", 10).merged(job("fall", 12, box=(0.1, 0.4, 0.3, 0.8)))
    assert (both.start_s, both.end_s, both.box) == (6, 13.5, (0.1, 0.4, 0.3, 0.9))
    assert both.merged(job("fall", 12, box=(0.6, 0.2, 0.7, 0.8))) is None
    assert job("door_obstructed").merged(job("door_obstructed", 2, box=None)).box is None


def test_a_full_queue_drops_the_oldest_of_the_least_urgent():
    queue, old, new = JobQueue(2), job("timer", 0), job("timer", 20)
    assert [queue.add(each) for each in (old, new, job("fall", 40), job("fall", 60))] == [
        None,
        None,
        old,
        new,
    ]
    assert queue.add(late := job("ask", 80)) == late


@pytest.mark.parametrize(
    ("waiting", "running", "cuts"),
    [
        ("fall", "timer", True),
        ("fall", "door_obstructed", True),
        ("ask", "timer", True),
        ("fall", "fall", False),
        ("door_obstructed", "ask", False),
        ("timer", "timer", False),
    ],
)
def test_what_cuts_a_running_job_short(waiting, running, cuts):
    queue = JobQueue()
    queue.add(job(waiting))
    assert queue.outranks(job(running)) == cuts


@given(
    st.lists(
        st.builds(job, st.sampled_from(list(URGENCIES)), st.floats(0, 60), st.sampled_from("ab")), max_size=40
    )
)
def test_the_queue_is_bounded_and_no_incident_vanishes(jobs):
    queue = JobQueue()
    dropped = [out for each in jobs if (out := queue.add(each))]
    assert len(queue) <= QUEUE_LENGTH

    def incidents(some):
        return sorted(cause.incident_id for each in some for cause in each.causes if cause.incident_id)

    assert incidents(dropped + queue.take_ended()) == incidents(jobs)
