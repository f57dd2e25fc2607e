"""Clips, a worker that fails on demand, and a chat server that says what it is told to."""

import base64
import io
import json
import math
import shlex
import sys
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from PIL import Image

from vlm.prompts import BRIEFLY
from vlm.types import Clip, Shot


def jpeg(colour, size=(160, 90)):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, "JPEG")
    return file.getvalue()


def clip_of(*colours, size=(160, 90)):
    return Clip([Shot(index / 2, jpeg(colour, size)) for index, colour in enumerate(colours)])


def faulty_python(folder, loading=""):
    """An interpreter for `captioner.python`. See faulty_worker.py."""
    command = shlex.join([sys.executable, "-P", str(Path(__file__).with_name("faulty_worker.py")), loading])
    path = folder / "python"
    path.write_text(f"#!/bin/sh\nulimit -c 0\nexec {command}\n")
    path.chmod(0o755)
    return str(path)


def events(*pieces):
    chunks = [{"choices": [{"delta": {"content": piece}}]} for piece in (None, *pieces)]
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def yes_or_no(log_odds):
    yes = 1 / (1 + math.exp(-log_odds))
    likeliest = [{"token": "Yes", "logprob": math.log(yes)}, {"token": "No", "logprob": math.log(1 - yes)}]
    choice = {"delta": {"content": "Yes"}, "logprobs": {"content": [{"top_logprobs": likeliest}]}}
    return f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n"


class ChatServer(ThreadingHTTPServer):
    """A request takes the next of `replies`: (status, body), or an event that holds up the usual one.

    A yes-or-no question gets yes if it has a word of `sees`, else no, and an even chance for a blank picture.
    """

    USUAL = "A passenger sits. Another stands."

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies = deque()
        self.requests = []
        self.sees = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up on purpose."""

    def prompts(self):
        return [request["messages"][0]["content"][-1]["text"] for request in self.requests]

    def pictures(self, index):
        parts = self.requests[index]["messages"][0]["content"][:-1]
        urls = [part["image_url"]["url"].removeprefix("data:image/jpeg;base64,") for part in parts]
        return [Image.open(io.BytesIO(base64.b64decode(url))) for url in urls]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(200, json.dumps({"data": [{"id": "served-model"}]}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.replies.popleft() if self.server.replies else None
        self.server.requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
        if isinstance(reply, threading.Event):
            reply.wait(120)
        usual = 200, events("A passenger", " sits.", " Another stands.", " A third")
        if (prompt := self.server.prompts()[-1]).endswith(BRIEFLY):
            is_blank = self.server.pictures(-1)[0].size == (512, 512)
            is_seen = any(word in prompt for word in self.server.sees)
            usual = 200, yes_or_no(0 if is_blank else 4 if is_seen else -4)
        self._send(*(reply if isinstance(reply, tuple) else usual))

    def _send(self, status, body):
        self.send_response(status)
        self.send_header(
            "Content-Type", "text/event-stream" if body.startswith("data:") else "application/json"
        )
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
