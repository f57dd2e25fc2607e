"""Whether the captioner's answers and captions are true.

    python -m benchmarks.caption_accuracy SHARED [--half chosen|scored] [--config FILE] MODE...

SHARED holds `field/` and `footage/`. The wording and the levels were set on the half `chosen`, and `scored`
shares no clip with it.

| Mode | Asks | Right if |
|---|---|---|
| questions | Those of caption_questions.yaml, as Ask does | The answer is the label |
| falls | For a caption of every other clip, as `cabinsight caption` does | It tells a fall, and no other |
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import yaml

from pipeline.captions import moments
from pipeline.captions.composing import Composer
from pipeline.captions.fetch import setup_of
from pipeline.captions.files import read_shots
from pipeline.captions.statements import FLOOR, IN_A_CABIN
from pipeline.config.loader import load_config
from vlm.supervisor import Captioner

SOURCES = ("falls/mpfdd", "falls/ur", "le2i/home", "ordinary/mid", "ordinary/fisheye")


def score_questions(composer: Composer, options: argparse.Namespace) -> None:
    clips = yaml.safe_load(Path(__file__).with_name("caption_questions.yaml").read_bytes())[options.half]
    tallies = {"all": Counter(), "about someone who fell": Counter()}
    for name, labels in clips.items():
        clip = moments.overview(read_shots(str(options.shared / name)))
        for truth in ("present", "absent"):
            for question in labels[truth]:
                answer = composer.answer(clip, question).text
                print(f"{name} ({truth}): {question} {answer}", flush=True)
                for tally in list(tallies.values())[: 1 + labels.get("fell", False)]:
                    tally.update([truth, answer, (truth, answer)])
    for name, tally in tallies.items():
        print(
            f"{name}: {tally['Yes.'] + tally['No.']} of {tally['present'] + tally['absent']} answered, "
            f"{tally['absent', 'Yes.']} wrong yeses to {tally['absent']} whose answer is no, "
            f"{tally['present', 'No.']} wrong noes to {tally['present']} whose answer is yes"
        )


def score_falls(composer: Composer, options: argparse.Namespace) -> None:
    labels = {
        (folder, name): entry.get("fall")
        for folder in ("field", "footage")
        for name, entry in json.loads((options.shared / folder / "truth.json").read_bytes()).items()
    }
    for source in SOURCES:
        for fell in ("yes", "no"):
            clips = [clip for clip, label in labels.items() if label == fell and clip[1].startswith(source)]
            texts = []
            for folder, name in clips[options.half == "scored" :: 2]:
                texts.append(composer.of_file(read_shots(str(options.shared / folder / name))).text)
                print(f"{name} (fall: {fell}): {texts[-1]}", flush=True)
            down = sum(FLOOR.sentence in text for text in texts)
            things = sum(each.sentence in text for text in texts for each in IN_A_CABIN)
            if texts:
                print(f"{source}, fall: {fell}: {down} of {len(texts)} on the floor, {things} things named")


def main(options: argparse.Namespace) -> None:
    settings = load_config(options.config, live=False, captions=True).captioner
    with Captioner(setup_of(settings, low_priority=False)) as captioner:
        print(captioner.start())
        for mode in options.modes:
            {"questions": score_questions, "falls": score_falls}[mode](Composer(captioner), options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("modes", nargs="+", choices=["questions", "falls"])
    parser.add_argument("--half", choices=["chosen", "scored"], default="scored")
    parser.add_argument("--config", type=Path, action="append", default=[])
    main(parser.parse_args())
