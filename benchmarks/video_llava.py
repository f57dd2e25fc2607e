"""The memory that Video-LLaVA-7B takes on a 16 GB card, against the plan, measured without the card.

    python -m benchmarks.video_llava [--sparse] [--layers N]

The full-size model gets random weights, in 14 GB of temporary files. The `transformers` back end loads it
and answers for eight frames, with the CPU standing in: at 16 bits, and with bitsandbytes quantising in plain
torch as it does on an Intel GPU. Every block that torch allocates counts as the card's, and the rest of the
process as the host's. It needs 10 GB of memory.
"""

import argparse
import ctypes
import os
import re
import sys
import tempfile
import threading
import time
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from unittest import mock

from benchmarks.memory import own_megabytes
from tests.support.captioner import clip_of
from tests.support.full_size import LARGEST_BLOCK_BYTES, LAYERS, write_video_llava
from vlm.answers import Answerer
from vlm.compilers import do_without_compilers
from vlm.plan import FOUR_BIT, GIB, Device, make_plan, needs
from vlm.types import Setup

CARD = Device("xpu", 16 * 10**9)
TOKENS = 3
"""Each further one takes the CPU seconds, and adds only 0.5 MiB to the KV cache."""
TOLERANCE = 0.15
SAMPLE_S, FORGET_S = 0.02, 1.0
SPARSE_ROWS = 8
MADV_PAGEOUT = 21


class FirstTokens:
    heard = 0

    def hear(self, *_):
        self.heard += 1

    def wants_more(self):
        return self.heard < TOKENS


class HostMemory:
    """The peak of what the process holds that is neither a file's pages nor free to be taken back."""

    peak_bytes = 0

    def watch(self):
        while True:
            self.peak_bytes = max(self.peak_bytes, own_megabytes() * 1e6)
            time.sleep(SAMPLE_S)


def forget_read_weights(folder, done):
    """Or the checkpoint's pages pile up in memory. A page that is wanted again is read again."""
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int
    shards = list(folder.glob("*.safetensors"))
    while True:
        maps = Path("/proc/self/maps").read_text()
        for start, end in re.findall(rf"^(\w+)-(\w+) .*{re.escape(folder.name)}/", maps, re.MULTILINE):
            madvise(int(start, 16), int(end, 16) - int(start, 16), MADV_PAGEOUT)
        for shard in shards:
            with shard.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if done.wait(FORGET_S):
            return


def recorded(work, folder):
    """Its result, and the size of each block that torch took meanwhile or, if negative, gave back.

    torch also reports each file of the checkpoint that it maps, which never reaches a card.
    """
    from torch.profiler import profile

    with profile(profile_memory=True) as profiler:
        result = work()
    events = [each for each in profiler.profiler.kineto_results.events() if each.name() == "[memory]"]
    mapped = {shard.stat().st_size for shard in folder.glob("*.safetensors")}
    sizes = (each.nbytes() for each in sorted(events, key=lambda each: each.start_ns()))
    return result, [size for size in sizes if abs(size) not in mapped]


def measure(folder):
    import bitsandbytes
    import torch

    from vlm.backends import on_torch, transformers

    size = on_torch.measure(str(folder), CARD, Path)
    plan = make_plan(str(folder), size, CARD, Setup(precision=FOUR_BIT))
    print(plan, flush=True)
    on_cpu, host = replace(plan, device="cpu"), HostMemory()
    threading.Thread(target=host.watch, daemon=True).start()
    loaded = threading.Event()
    threading.Thread(target=forget_read_weights, args=(folder, loaded), daemon=True).start()
    clip, prompt = clip_of(*["red", "blue"] * 4, size=(640, 360)), "Describe in one sentence what is visible."
    with (
        # As large as the card's float16, which a CPU only emulates.
        mock.patch.object(transformers, "dtype_for", return_value=torch.bfloat16),
        mock.patch.object(bitsandbytes.nn.modules, "has_avx512bf16", return_value=False),
    ):
        generate, loading = recorded(lambda: transformers.load(Setup(), on_cpu, Path), folder)
        loaded.set()
        print(f"Loaded, after {time.process_time():.0f} s of CPU time", flush=True)
        text, answering = recorded(
            lambda: Answerer(generate, on_cpu).describe(clip, prompt, FirstTokens()), folder
        )
        print(f"Answered {text!r}, after {time.process_time():.0f} s of CPU time")
    return needs(size, CARD, plan.precision, plan.frames), loading, answering, host.peak_bytes


def main(options):
    do_without_compilers()
    with tempfile.TemporaryDirectory(prefix="cabinsight-") as folder:
        planned, loading, answering, process_bytes = measure(
            write_video_llava(Path(folder), SPARSE_ROWS if options.sparse else None, options.layers)
        )
    largest, peak = max(loading + answering), max(accumulate(loading + answering))
    for name, count in {
        "Largest block": largest,
        "Tensors once loaded": sum(loading),
        "Peak of tensors while loading": max(accumulate(loading)),
        "Peak of tensors": peak,
        "Peak of the process, tensors included": process_bytes,
        "Peak of host memory": process_bytes - peak,
    }.items():
        print(f"{name:40}{count / GIB:6.2f} GiB")
    ratio = (sum(planned.values()) - planned["detector"]) / peak
    print(f"Without the detector's share, the plan is {ratio:.2f} of the tensors' peak")
    return int(largest >= LARGEST_BLOCK_BYTES or (options.layers == LAYERS and abs(ratio - 1) > TOLERANCE))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--layers", type=int, default=LAYERS, help="fewer, in every stack, for a quick trial")
    parser.add_argument("--sparse", action="store_true", help="leave most weights zero, which needs no disk")
    sys.exit(main(parser.parse_args()))
