"""The real worker round a back end that fails on demand, as a GPU's runtime does. The prompt names how."""

import ctypes
import os
import signal
import sys
import time
from functools import partial

from vlm import checkpoints, known_answer, worker
from vlm.plan import GIB, Device, Size, make_plan
from vlm.prompts import BRIEFLY
from vlm.types import NotFiniteError, UnsuitedError

ERRORS = {
    "torch out of memory": type("OutOfMemoryError", (RuntimeError,), {})("XPU out of memory. Tried 2 GiB"),
    "driver out of memory": RuntimeError(
        "Native API failed. Native API returns: -6 (PI_ERROR_OUT_OF_HOST_MEMORY)"
    ),
    "out of resources": RuntimeError(
        "level_zero backend failed with error: 40 (UR_RESULT_ERROR_OUT_OF_RESOURCES)"
    ),
    "device lost": RuntimeError("level_zero backend failed with error: 20 (UR_RESULT_ERROR_DEVICE_LOST)"),
    "NaN": NotFiniteError(),
    "bug": KeyError("pixel_values"),
}
SIGNALS = {"abort": signal.SIGABRT, "killed": signal.SIGKILL, "frozen": signal.SIGSTOP}
LOADING = sys.argv[1]


def plan(setup, locate):
    if LOADING == "slow download":
        worker._send(REPLIES[0], "downloading", progress=setup.model)
        time.sleep(7 * setup.timeout_s)
    if LOADING == "no GPU" and setup.if_it_fits:
        raise UnsuitedError("torch finds no GPU")
    card = Device("xpu", 24 * GIB)
    size = Size(
        checkpoints.VIDEO_LLAVA_PARAMETERS.weight_bytes(card),
        checkpoints.cache_bytes_per_token({}),
        "video_llava",
    )
    if setup.model == checkpoints.SMOLVLM:
        size = Size({"16bit": GIB}, 0, "smolvlm")
    return make_plan(setup.model, size, Device("cpu", 8 * GIB) if setup.device == "cpu" else card, setup)


def load(setup, plan, locate):
    if LOADING == "hang":
        time.sleep(600)
    if LOADING == "only 4-bit fits" and plan.precision != "4bit":
        raise ERRORS["torch out of memory"]
    if (LOADING == "no Video-LLaVA" and plan.family != "smolvlm") or (
        LOADING == "only a CPU" and plan.device != "cpu"
    ):
        raise RuntimeError("no kernel for this device")
    print("Libraries print things.")
    return partial(generate, is_sane=LOADING != "nonsense on a GPU" or plan.device == "cpu")


def generate(pictures, prompt, listener, is_sane):
    if prompt == known_answer.QUESTION or prompt.endswith(BRIEFLY):
        listener.hear("No." if prompt.endswith(BRIEFLY) else "Green." if is_sane else "!!! the")
        return
    if prompt in ERRORS:
        raise ERRORS[prompt]
    if prompt in SIGNALS:
        os.kill(os.getpid(), SIGNALS[prompt])
    if prompt == "hang":
        listener.hear("Hanging")
        ctypes.PyDLL(None).sleep(600)  # It holds the interpreter's lock, as native code may.
    while prompt == "spin":
        pass
    while prompt == "endless" and listener.wants_more():
        listener.hear("")
        time.sleep(0.02)
    if prompt != "silence":
        listener.hear(f"Pictures: {len(pictures.images)}.")
        listener.hear(f" Worker {os.getpid()}")
        listener.hear(" saw them. Then a third sentence.")


def prepare(setup, replies, real=worker._prepare):
    REPLIES.append(replies)
    return real(setup, replies)


REPLIES = []
worker._prepare = prepare
sys.modules["vlm.backends.transformers"] = sys.modules[__name__]
worker.main()
