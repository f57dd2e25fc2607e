"""The server of the page on which a data set's labels are corrected."""

import threading
from pathlib import Path

from fastapi import HTTPException, Request
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from detectors.taught import CLASSES
from pipeline.errors import InputError
from pipeline.http.site import Site
from pipeline.teaching.dataset import Dataset, Labelled, Picture


class Sheet(BaseModel):
    """One picture's labels."""

    name: str
    labels: list[Labelled]
    is_checked: bool
    revision: str
    """Of the labels that the browser last saw, so that it can't overwrite another browser's work."""


def labelling_site(dataset: Dataset, port: int) -> Site:
    site = Site(f"127.0.0.1:{port}", None, token_setting="a token", title="cabinsight label")
    names = {
        each: f"{'val' if each.is_validation else 'train'}/{each.path.name}" for each in dataset.pictures
    }
    pictures = {name: each for each, name in names.items()}
    classes = [name for name in CLASSES if name in dataset.classes.values()]
    saving = threading.Lock()

    def find(name: str) -> Picture:
        if name not in pictures:
            raise HTTPException(404, f"The data set has no picture {name}. Reload the page.")
        return pictures[name]

    @site.app.get("/api/sheets")
    def sheets() -> dict[str, object]:
        with saving:
            unchecked = dataset.unchecked()
            ordered = [*(each for each in dataset.pictures if each not in unchecked), *unchecked]
            listed = [
                Sheet(
                    name=names[each],
                    labels=dataset.labels(each),
                    is_checked=each not in unchecked,
                    revision=each.revision,
                )
                for each in ordered
            ]
        return {"classes": classes, "sheets": listed}

    @site.app.put("/api/sheet")
    def save(sheet: Sheet) -> dict[str, str]:
        picture = find(sheet.name)
        for label in sheet.labels:
            x1, y1, x2, y2 = label.box
            if label.name not in classes or not (
                0 <= x1 < x2 - 1e-5 < x2 <= 1 and 0 <= y1 < y2 - 1e-5 < y2 <= 1
            ):
                raise HTTPException(422, "A box is outside the picture, or has an unknown class.")
        with saving:
            if sheet.revision != picture.revision:
                raise HTTPException(409, "This picture was changed elsewhere. Reload the page.")
            dataset.save(picture, sheet.labels, is_checked=sheet.is_checked)
            return {"revision": picture.revision}

    @site.app.get("/picture")
    def picture(name: str) -> FileResponse:
        return FileResponse(find(name).path)

    @site.app.exception_handler(InputError)
    @site.app.exception_handler(OSError)
    def refuse(_: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 500)

    site.app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return site
