import pytest

from pipeline.errors import InputError
from pipeline.teaching.dataset import read_dataset

LABELS = "0 0.25 0.5 0.25 0.5\n1 0.75 0.5 0.25 1\n"
NAMES = "names: [sitting, standing]\n"
PLAIN = {
    "data.yaml": "train: images/train\nval: images/val\n" + NAMES,
    "images/train/a.jpg": "",
    "labels/train/a.txt": LABELS,
    "images/val/b.jpg": "",
}
EXPORTS = {
    "ultralytics": PLAIN,
    "moved": PLAIN
    | {"data.yaml": "path: C:\\sets\\bus\ntrain: [images\\train]\nval: images/val\ntest:\n" + NAMES},
    "windows": PLAIN
    | {"labels/train/a.txt": "\ufeff\r\n" + LABELS.replace("\n", " \r\n").replace(" ", "\t")},
    "cvat": PLAIN
    | {
        "data.yaml": "Train: Train.txt\nValidation: val.txt\nnames:\n  0: Standing\n  1: SITTING\npath: .\n",
        "Train.txt": "data/images/train/a.jpg\n",
        "val.txt": "data/images/val/b.jpg\n",
        "labels/train/a.txt": "1 0.25 0.5 0.25 0.5 7\n0 0.75 0.5 0.25 1.01 8\n",
    },
    "geti": PLAIN
    | {
        "data.yaml": "train: train.txt\nval: val.txt\nnames: {0: sitting, 1: standing, 2: No object}\n",
        "train.txt": "./images/train/a.jpg\n",
        "val.txt": "./images/val/b.jpg\n",
    },
    "roboflow": {
        "data.yaml": "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\n" + NAMES,
        "train/images/a.jpg": "",
        "train/labels/a.txt": "0 0.125 0.25 0.375 0.25 0.375 0.75\n1 0.75 0.5 0.25 1",
        "valid/images/b.jpg": "",
    },
    "label studio": {
        "classes.txt": "Sitting\nStanding\n",
        "images/f3c1-a.jpg": "",
        "labels/f3c1-a.txt": LABELS,
        "images/07aa-b.jpg": "",
    },
}


def write(folder, files):
    for name, text in files.items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("tool", EXPORTS)
def test_each_tools_export_gives_the_same_labels(tmp_path, tool):
    dataset = read_dataset(write(tmp_path, EXPORTS[tool]))
    first, second = dataset.pictures
    assert (first.is_validation, second.is_validation) == (False, True)
    assert [(each.name, each.box) for each in dataset.labels(first)] == [
        ("sitting", (0.125, 0.25, 0.375, 0.75)),
        ("standing", (0.625, 0, 0.875, 1)),
    ]
    assert dataset.labels(second) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"images/train/a.jpg": None, "images/train/c.jpg": ""}, r"a\.txt: its picture is missing"),
        (EXPORTS["geti"] | {"val.txt": "\nimages/val/c.jpg"}, r"val\.txt, line 2: the picture .* is missing"),
        ({"labels/train/a.txt": LABELS + "2 .5 .5 .1 .1"}, r"a\.txt, line 3: .*has no class 2"),
        ({"data.yaml": PLAIN["data.yaml"].replace("standing", "dog")}, r"a\.txt, line 2: the class `dog`"),
        ({"labels/train/a.txt": "0 0.9 0.5 0.5 0.5"}, r"a\.txt, line 1: the box is outside"),
        ({"labels/train/a.txt": "0 320 200 40 90"}, "line 1: the box is outside"),
        ({"labels/train/a.txt": "0 nan 0.5 0.1 0.1"}, "line 1: the box is outside"),
        ({"labels/train/a.txt": "0 0.5 0.5 0 0.1"}, "line 1: the box has no width"),
        ({"labels/train/a.txt": "0 0,5 0,5 0,1 0,1"}, "line 1: expected a class number"),
        ({"images/val/b.jpg": None}, r"data\.yaml, line 2: images/val was not found"),
        ({"data.yaml": "train: images/train\nval: images/train\n" + NAMES}, "line 2: a.jpg is for both"),
        ({"data.yaml": "train: images/train\n"}, "line 1: list the classes"),
        ({"data.yaml": None}, "has no data.yaml"),
    ],
)
def test_bad_input_is_named_by_file_and_line(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(tmp_path, PLAIN | change))


def test_a_guess_is_unchecked_until_it_is_accepted_or_changed_in_another_tool(tmp_path):
    dataset = read_dataset(write(tmp_path, PLAIN))
    first, second = dataset.pictures
    for picture in (second, first):
        dataset.save(picture, dataset.labels(first), is_checked=False)
    assert read_dataset(tmp_path).unchecked() == [second, first]
    first.label_file.write_text("")
    assert dataset.unchecked() == [second]
    dataset.save(second, dataset.labels(second), is_checked=True)
    assert dataset.unchecked() == []
