"""Which of a model's classes matter, found by their names."""

from collections.abc import Mapping, Sequence

from detectors.types import DetectorError, Label

_NAMES: dict[Label, tuple[str, ...]] = {
    "person": ("person", "people", "passenger", "pedestrian", "human", "rider"),
    "bicycle": ("bicycle", "bike"),
    "motorcycle": ("motorcycle", "motorbike", "motor"),
    "vehicle": ("car", "van", "truck", "bus", "tram", "train", "vehicle"),
    "wheelchair": ("wheelchair",),
    "pram": ("pram", "stroller"),
    "luggage": ("luggage", "suitcase"),
}
"""As COCO, Pascal VOC, BDD100K and VisDrone spell them."""
_LABELS = {name: label for label, names in _NAMES.items() for name in names}
_MOST_NAMES_SHOWN = 12


def label_classes(
    model: str, names: Mapping[int, str], people: Sequence[str], *, all_human: bool = False
) -> dict[int, Label]:
    """By class number. `people` names the classes that are people.

    Where no name says so, a model's only class is taken for people, and so is each of an `all_human` model's.
    """
    plain = {number: name.casefold() for number, name in names.items()}
    labels = {number: _LABELS[name] for number, name in plain.items() if name in _LABELS}
    known = ", ".join(list(names.values())[:_MOST_NAMES_SHOWN]) + " and more" * (
        len(names) > _MOST_NAMES_SHOWN
    )
    if people:
        labels = {number: label for number, label in labels.items() if label != "person"}
    for person in people:
        if person.casefold() not in plain.values():
            raise DetectorError(f"{model} has no class `{person}`; it has {known}")
        labels |= {number: "person" for number, name in plain.items() if name == person.casefold()}
    if not labels and (len(names) == 1 or all_human):
        return dict.fromkeys(names, "person")
    if "person" not in labels.values():
        raise DetectorError(
            f"{model} has no class named `person`; it has {known}. "
            "List those that are people under `classes` in its profile"
        )
    return labels
