"""Serving stills and clips."""

import re
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Header, Response

from fleet.store import media
from fleet.store.people import Role
from fleet.web.common import Acting, Store, needs, or_404

MEDIA_TYPES = {"still": "image/jpeg", "clip": "video/mp4"}
BYTE_RANGE = re.compile(r"bytes=([0-9]{1,10})-([0-9]{0,10})")

router = APIRouter(prefix="/api", dependencies=needs(Role.VIEWER))


@router.get(
    "/media/{media_id}",
    response_class=Response,
    responses={200: {"content": {name: {} for name in MEDIA_TYPES.values()}}},
)
def picture(
    database: Store, act: Acting, media_id: UUID, wanted: Annotated[str, Header(alias="Range")] = ""
) -> Response:
    """A still or a clip that has arrived whole."""
    found = database.read(media.find, media_id)
    case_id, file = or_404(found, "There is no such picture, or it has not arrived whole yet.")
    content = database.read(media.read, media_id)
    act.log_viewing(database, f"{file.kind} {media_id} of camera {file.camera}", case_id)
    status, headers = 200, {"Accept-Ranges": "bytes"}
    if match := BYTE_RANGE.fullmatch(wanted):  # Safari plays a video only by ranges.
        first, last = int(match[1]), min(int(match[2] or len(content)), len(content) - 1)
        if first > last:
            return Response(status_code=416, headers={"Content-Range": f"bytes */{len(content)}"})
        headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
        status, content = 206, content[first : last + 1]
    return Response(content, status, headers, MEDIA_TYPES[file.kind])
