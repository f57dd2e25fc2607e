"""One case as a zip that can be read, and checked, without cabinsight."""

import hashlib
import io
import zipfile
from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from sqlalchemy import Connection

from fleet.clock import moment
from fleet.store import audit, case_queries, media, views
from fleet.store.audit import Act
from fleet.store.ridership import timetables
from fleet.web.common import file_name

SUFFIXES = {"still": "jpg", "clip": "mp4"}


@pass_context
def _local(context: Context, time: datetime) -> str:
    """With its offset, so that it is clear on the night when the clocks change."""
    return time.astimezone(context["zone"]).isoformat(" ", "seconds")


_TEMPLATES = Environment(loader=PackageLoader("fleet.web"), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.filters |= {"local": _local, "words": lambda name: name.replace("_", " ").capitalize()}


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def name_of(case: views.Case) -> str:
    return f"{file_name('case', case.fleet, case.vehicle, f'{case.time:%Y-%m-%d_%H%M%S}Z', case.kind)}.zip"


def archive(connection: Connection, case: views.CaseDetail, act: Act) -> bytes:
    pictures = {
        f"media/{file_name(f'{number:02}', file.camera)}.{SUFFIXES[file.kind]}": file
        for number, file in enumerate(case.media, 1)
        if file.complete
    }
    files = {path: media.read(connection, file.media_id) for path, file in pictures.items()}
    events = case_queries.events_of(connection, case.case_id)
    files["events.jsonl"] = "".join(f"{row.fields}\n" for row in events).encode()
    files["case.json"] = case.model_dump_json(indent=2).encode()
    hashes = {path: sha256(content) for path, content in files.items()}
    report = _TEMPLATES.get_template("report.html").render(
        zone=timetables.zone(connection),
        case=case,
        pictures=pictures,
        hashes=hashes,
        log=audit.of_case(connection, case.case_id),
        exporter=act.actor,
        exported=moment(act.at_s),
    )
    files["report.html"] = report.encode()
    files["SHA256SUMS"] = "".join(f"{sha256(content)}  {path}\n" for path, content in files.items()).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as zipped:
        for path, content in files.items():
            zipped.writestr(path, content)
    return packed.getvalue()
