"""`python -m detectors.conversion CHECKPOINT FOLDER` writes an OpenVINO model that takes any input size."""

import shutil
import sys
from pathlib import Path

from detectors.types import DetectorError
from detectors.ultralytics_pose import load_checkpoint


def convert(checkpoint: Path, folder: Path) -> None:
    # Ultralytics exports beside the checkpoint, whose own folder may be read-only.
    copy = Path(shutil.copyfile(checkpoint, folder.with_name("model.pt")))
    exported = load_checkpoint(copy, checkpoint.name).export(format="openvino", dynamic=True, device="cpu")
    Path(exported).rename(folder)


if __name__ == "__main__":
    try:
        convert(Path(sys.argv[1]), Path(sys.argv[2]))
    except DetectorError as error:
        sys.exit(str(error))
