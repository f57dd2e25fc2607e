"""A caption's cost against the stock transformers call on eight frames: SmolVLM2-500M on the CPU.

    python -m benchmarks.caption_speed CLIP...

cabinsight chooses its picture and asks its yes-or-no questions. The stock call is asked for one sentence, and
is given the KV cache, which this checkpoint turns off by default. Neither is charged for loading or for
decoding the file. To hold both to the instructions of a processor without VNNI or bfloat16, set:

    ONEDNN_MAX_CPU_ISA=AVX2 ATEN_CPU_CAPABILITY=avx2 MKL_ENABLE_INSTRUCTIONS=AVX2
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import psutil
import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

from benchmarks.memory import peak_megabytes
from pipeline.captions.composing import Composer
from pipeline.captions.fetch import setup_of
from pipeline.captions.files import read_shots
from pipeline.config.captioner import CaptionerSettings
from vlm import checkpoints
from vlm.profiles import DEFAULT
from vlm.sampling import sample
from vlm.supervisor import Captioner
from vlm.types import MAX_NEW_TOKENS, Clip, Shot


def load_stock() -> Callable[[list[Shot]], str]:
    folder = checkpoints.locate(checkpoints.SMOLVLM, print)
    processor = AutoProcessor.from_pretrained(folder)
    model = AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)
    question = "What is the person's posture, and where are they? Answer in one sentence."

    def caption(shots: list[Shot]) -> str:
        pictures = sample(Clip(shots), 8, DEFAULT.side_px)
        turn = {"role": "user", "content": [{"type": "video"}, {"type": "text", "text": question}]}
        inputs = processor(
            text=processor.apply_chat_template([turn], add_generation_prompt=True, tokenize=False),
            videos=[[np.stack([np.asarray(image) for image in pictures.images])]],
            video_metadata=[
                [{"total_num_frames": 8, "fps": 7 / pictures.duration_s, "frames_indices": range(8)}]
            ],
            do_sample_frames=False,
            return_tensors="pt",
        )
        tokens = model.generate(**inputs, max_new_tokens=MAX_NEW_TOKENS, do_sample=False, use_cache=True)
        return str(processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True))

    return caption


def clocks_s() -> np.ndarray:
    """Wall time, and the CPU time of this process and its worker."""
    processes = [psutil.Process(), *psutil.Process().children()]
    return np.array([time.monotonic(), sum(sum(process.cpu_times()[:2]) for process in processes)])


def timed(name: str, caption: Callable[[list[Shot]], str], clips: list[list[Shot]]) -> np.ndarray:
    total_s = np.zeros(2)
    for shots in clips:
        before_s = clocks_s()
        text = caption(shots)
        total_s += (spent_s := clocks_s() - before_s)
        print(f"{name:10} {spent_s[0]:5.1f} s wall {spent_s[1]:5.1f} s CPU  {text.strip()}", flush=True)
    return total_s


def main(paths: list[str]) -> None:
    clips = [list(read_shots(path)) for path in paths]
    with Captioner(setup_of(CaptionerSettings(device="cpu"), low_priority=False)) as captioner:
        captioner.start()
        ours_s = timed("cabinsight", lambda shots: Composer(captioner).of_file(shots).text, clips)
        (worker,) = psutil.Process().children()
        print(f"The worker's peak was {peak_megabytes(worker.pid):.0f} MB")
    wall, cpu = ours_s / timed("stock", load_stock(), clips)
    print(f"cabinsight takes {wall:.2f} of the stock call's wall time and {cpu:.3f} of its CPU time")


if __name__ == "__main__":
    main(sys.argv[1:])
