import os
import re
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from tests.support.captioner import clip_of, faulty_python
from tests.support.parts import ROOT, wait_for
from vlm import supervisor
from vlm.checkpoints import SMOLVLM, VIDEO_LLAVA
from vlm.process import WorkerLostError, WorkerProcess
from vlm.supervisor import Captioner, CutShortError
from vlm.types import CaptionerError, Clip, Setup, Shot

CLIP = clip_of("red", "blue")


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch):
    monkeypatch.setattr(supervisor, "_FIRST_PAUSE_S", 0.01)


def captioner_of(folder, loading="", **settings):
    return Captioner(
        Setup(python=faulty_python(folder, loading), **{"low_priority": False, "model": "pretend"} | settings)
    )


def worker_of(captioner):
    return psutil.Process(int(re.search(r"Worker (\d+)", captioner.describe(CLIP, "well"))[1]))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("fault", "reported"),
    [
        ("torch out of memory", "^out of memory .*Tried 2 GiB"),
        ("driver out of memory", "^out of memory .*returns: -6"),
        ("out of resources", "^out of memory"),
        ("device lost", "^the device was lost"),
        ("NaN", "NaN or infinity"),
        ("bug", "KeyError: 'pixel_values'"),
        ("abort", r"crashed \(Abort"),
        ("killed", "killed, most likely for want of memory"),
        ("hang", "hung"),
        ("spin", "hung"),
        ("frozen", "hung"),
    ],
)
def test_a_fault_ends_the_worker_and_the_next_has_a_smaller_plan(tmp_path, fault, reported):
    with captioner_of(tmp_path, timeout_s=1 if reported == "hung" else 60) as captioner:
        first = worker_of(captioner)
        assert captioner.plan.precision == "16bit"
        with pytest.raises(WorkerLostError, match=reported):
            captioner.describe(CLIP, fault)
        wait_for(lambda: is_gone(first))
        assert worker_of(captioner) != first
        assert (captioner.plan.precision, captioner.restarts, captioner.error) == ("4bit", 1, None)


def test_repeated_faults_leave_video_llava_its_eight_frames_and_wait_longer_each_time(tmp_path, monkeypatch):
    pauses_s, frames = [], []
    monkeypatch.setattr(supervisor, "_FIRST_PAUSE_S", 100)
    monkeypatch.setattr(supervisor, "time", type("Clock", (), {"monotonic": float, "sleep": pauses_s.append}))
    with captioner_of(tmp_path) as captioner:
        for _ in range(5):
            frames.append(captioner.start().frames)
            with pytest.raises(WorkerLostError):
                captioner.describe(CLIP, "device lost")
        assert captioner.describe(CLIP, "well").startswith("Pictures: 8.")
    assert frames == [8] * 5
    assert pauses_s == [0, 100, 200, 300, 300, 300]


def test_running_out_of_memory_while_loading_leads_to_a_plan_that_loads(tmp_path):
    with captioner_of(tmp_path, "only 4-bit fits") as captioner:
        with pytest.raises(WorkerLostError, match="out of memory"):
            captioner.start()
        assert captioner.start().precision == "4bit"


@pytest.mark.parametrize(
    ("loading", "plan", "cause"),
    [
        ("", (VIDEO_LLAVA, "xpu", "16bit"), None),
        ("no GPU", (SMOLVLM, "xpu", "16bit"), None),
        ("only 4-bit fits", (VIDEO_LLAVA, "xpu", "4bit"), "failed on xpu: out of memory"),
        (
            "no Video-LLaVA",
            (SMOLVLM, "xpu", "16bit"),
            f"{VIDEO_LLAVA} failed on xpu: RuntimeError: no kernel",
        ),
        ("only a CPU", (SMOLVLM, "cpu", "16bit"), f"{SMOLVLM} failed on xpu"),
        ("nonsense on a GPU", (SMOLVLM, "cpu", "16bit"), "called a green picture '!!!'"),
    ],
)
def test_auto_falls_back_until_something_loads_and_says_why(tmp_path, loading, plan, cause):
    with captioner_of(tmp_path, loading, model="auto") as captioner:
        assert captioner.describe(CLIP, "well")
        assert (captioner.plan.model, captioner.plan.device, captioner.plan.precision) == plan
        assert cause in captioner.fallback if cause else captioner.fallback is None


@pytest.mark.parametrize("named", [{"model": VIDEO_LLAVA}, {"model": "auto", "device": "xpu"}])
def test_a_named_model_or_device_is_never_replaced(tmp_path, named):
    with (
        captioner_of(tmp_path, "only a CPU", **named) as captioner,
        pytest.raises(CaptionerError, match="no kernel"),
    ):
        captioner.start()


def test_auto_gives_up_a_model_that_loads_but_keeps_failing(tmp_path):
    with captioner_of(tmp_path, model="auto") as captioner:
        for _ in range(3):
            with pytest.raises(WorkerLostError):
                captioner.describe(CLIP, "device lost")
        assert captioner.start().model == SMOLVLM
        assert "the device was lost" in captioner.fallback


def test_a_named_device_that_gives_a_wrong_known_answer_is_not_used(tmp_path):
    with captioner_of(tmp_path, "nonsense on a GPU", device="xpu") as captioner:
        with pytest.raises(WorkerLostError, match="wrong answers"):
            captioner.describe(CLIP, "well")
        assert not captioner.has_been_ready


@pytest.mark.parametrize("faults", [1, 3], ids=["a smaller plan", "a lesser model"])
def test_the_full_plan_is_tried_again_after_a_quiet_while_that_doubles(tmp_path, monkeypatch, faults):
    clock = SimpleNamespace(now_s=0, monotonic=lambda: clock.now_s, sleep=lambda _: None)
    monkeypatch.setattr(supervisor, "time", clock)

    def is_full_after(seconds):
        clock.now_s += seconds
        captioner.regain_full_plan()
        plan = captioner.start()
        return (plan.model, plan.precision, captioner.fallback) == (VIDEO_LLAVA, "16bit", None)

    with captioner_of(tmp_path, model="auto") as captioner:
        for quiet_s in (900, 1800):
            for _ in range(faults):
                with pytest.raises(WorkerLostError):
                    captioner.describe(CLIP, "device lost")
            assert [is_full_after(seconds) for seconds in (0, quiet_s - 1, 1)] == [False, False, True]
        worker = captioner.pid
        assert is_full_after(10**6)
        assert captioner.pid == worker


def test_a_hang_while_loading_is_noticed(tmp_path):
    with (
        captioner_of(tmp_path, "hang", timeout_s=0.2) as captioner,
        pytest.raises(WorkerLostError, match="hung"),
    ):
        captioner.start()


def test_a_long_download_is_no_hang(tmp_path):
    with captioner_of(tmp_path, "slow download", timeout_s=0.4) as captioner:
        assert captioner.start().model == "pretend"


def test_a_worker_that_only_waits_for_a_cpu_has_not_hung(tmp_path, monkeypatch):
    with captioner_of(tmp_path, timeout_s=0.5) as captioner:
        worker = worker_of(captioner)
        monkeypatch.setattr(WorkerProcess, "_wants_cpu", lambda _: True)
        worker.suspend()
        resume_s = time.monotonic() + 1.2

        def resume_later():
            if time.monotonic() > resume_s:
                worker.resume()
            return True

        assert captioner.describe(CLIP, "well", is_wanted=resume_later)


def test_a_frozen_worker_cannot_block_the_sending_of_a_large_clip(tmp_path):
    with captioner_of(tmp_path, timeout_s=1) as captioner:
        worker_of(captioner).suspend()
        with pytest.raises(WorkerLostError, match="hung"):
            captioner.describe(Clip([Shot(0, bytes(2_000_000))]), "well")


def test_a_death_while_idle_is_noticed(tmp_path):
    with captioner_of(tmp_path) as captioner:
        worker = worker_of(captioner)
        worker.kill()
        with pytest.raises(WorkerLostError, match="killed"):
            wait_for(captioner.check)
        assert not captioner.ready


def test_one_worker_streams_is_cut_short_and_says_nothing_without_being_replaced(tmp_path):
    with captioner_of(tmp_path) as captioner:
        worker, pieces = worker_of(captioner), []
        with pytest.raises(CutShortError):
            captioner.describe(CLIP, "endless", is_wanted=lambda: False)
        with pytest.raises(CaptionerError, match="said nothing"):
            captioner.describe(CLIP, "silence")
        assert (
            captioner.describe(CLIP, "well", pieces.append) == f"Pictures: 8. Worker {worker.pid} saw them."
        )
        assert pieces[:2] == ["Pictures: 8.", f" Worker {worker.pid}"]


def test_every_thread_of_the_worker_yields_the_cpu(tmp_path):
    with captioner_of(tmp_path, low_priority=True) as captioner:
        for thread in worker_of(captioner).threads():
            assert os.getpriority(os.PRIO_PROCESS, thread.id) == 19
            assert os.sched_getscheduler(thread.id) == os.SCHED_IDLE


def test_a_worker_stuck_in_native_code_dies_with_its_parent(tmp_path):
    script = (
        "import sys; from tests.support.captioner import clip_of\n"
        "from vlm.supervisor import Captioner, Setup\n"
        "Captioner(Setup(python=sys.argv[1], low_priority=False)).describe(clip_of('red'), 'hang', print)"
    )
    command = [sys.executable, "-uc", script, faulty_python(tmp_path)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline() == "Hanging\n"
        (worker,) = psutil.Process(parent.pid).children()
        parent.kill()
    wait_for(lambda: is_gone(worker))


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        (Setup(python="/no/such/python"), "captioner.python: can't run /no/such/python"),
        (Setup(python="/bin/false"), "ended with status 1"),
        (Setup(python="/bin/echo"), "no message"),
    ],
)
def test_a_wrong_interpreter_gets_a_clear_message(setup, message):
    with Captioner(setup) as captioner, pytest.raises(CaptionerError, match=message):
        captioner.start()


def test_an_environment_without_the_back_end_gets_none_of_the_daemons_packages(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    setup = Setup("ipex-llm", VIDEO_LLAVA, python=str(tmp_path / "bin/python"), low_priority=False)
    with (
        Captioner(setup) as captioner,
        pytest.raises(CaptionerError, match="No module named 'torch'"),
    ):
        captioner.start()
