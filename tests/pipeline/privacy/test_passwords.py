import pytest

from pipeline.config.cameras import Camera
from pipeline.errors import InputError
from pipeline.sources.live import source_of


@pytest.mark.parametrize(
    "source",
    [
        "127.0.0.1/stream?user=admin&password=secret",
        "127.0.0.1:554/user=admin_password=secret_channel=1.sdp",
        "127.0.0.1/admin/secret/stream",
        "admin:secret@127.0.0.1/stream",
        "admin:secret",
        "rtsp:/admin:p@secret@127.0.0.1",
        "admin:secret@rtsp://127.0.0.1",
    ],
)
def test_a_mistyped_address_is_refused_without_being_quoted(source):
    with pytest.raises(InputError, match="rtsp") as refusal:
        source_of(Camera(source=source))
    assert "secret" not in str(refusal.value)


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r"ride 1\.mp4 is not a file"):
        source_of(Camera(source="ride 1.mp4"))
