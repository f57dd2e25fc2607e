"""A real RTSP server on loopback, and cameras that publish to it."""

import base64
import contextlib
import hashlib
import socket
import subprocess

import yaml

from tests.support.parts import free_port, is_listening, program, wait_for


class MediaMtx:
    """TCP only. With a `login`, readers must give it."""

    def __init__(self, folder, login=None):
        self.port = free_port()
        self.publishers = {}
        self.log = folder / f"mediamtx-{self.port}.log"
        self._config = self.log.with_suffix(".yml")
        reader = {"user": "any"}
        if login:  # As hashes, since the server's own file allows only some characters.
            digests = (base64.b64encode(hashlib.sha256(part.encode()).digest()).decode() for part in login)
            reader = dict(zip(("user", "pass"), (f"sha256:{digest}" for digest in digests), strict=True))
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            reader | {"permissions": [{"action": "read"}]},
        ]
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": users,
            "paths": {"all_others": None},
        }
        self._config.write_text(yaml.safe_dump(settings))

    def publish(self, name, video):
        """Loop a video in real time, and return its address."""
        address = f"rtsp://127.0.0.1:{self.port}/{name}"
        announcement = f"is publishing to path '{name}'"
        before = self.log.read_text().count(announcement)
        source = "-re", "-stream_loop", "-1", "-i", video
        output = "-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", address
        self.publishers[name] = subprocess.Popen(
            [program("ffmpeg"), "-nostdin", "-v", "quiet", *source, *output]
        )
        wait_for(lambda: self.log.read_text().count(announcement) > before)
        return address

    def unplug(self, name):
        publisher = self.publishers.pop(name)
        publisher.kill()
        publisher.wait()

    def __enter__(self):
        with self.log.open("w") as log:
            self._server = subprocess.Popen(
                [program("mediamtx"), self._config], stdout=log, cwd=self.log.parent
            )
        wait_for(lambda: is_listening(self.port) or self._server.poll() is not None)
        assert self._server.poll() is None, self.log.read_text()
        return self

    def __exit__(self, *_):
        for name in list(self.publishers):
            self.unplug(name)
        self._server.kill()
        self._server.wait()


@contextlib.contextmanager
def silent_camera():
    """The address of a camera that accepts connections and sends nothing."""
    with socket.create_server(("127.0.0.1", 0), backlog=64) as listener:
        yield f"rtsp://127.0.0.1:{listener.getsockname()[1]}/silent"
