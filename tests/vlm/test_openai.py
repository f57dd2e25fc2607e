"""Faults of a server. test_backends.py has the real one."""

import json
import threading
from types import SimpleNamespace

import pytest

from tests.support.captioner import ChatServer, clip_of, events
from tests.support.parts import free_port
from vlm.backends import openai
from vlm.sampling import sample
from vlm.types import CaptionerError, Setup


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(openai, "_RETRY_PAUSES_S", (0, 0))
    with ChatServer() as running:
        yield running


def streamed(delta, **more):
    return f"data: {json.dumps({'choices': [{'delta': delta, **more}]})}\n\n"


def ask(url, wants_more=lambda: True, **settings):
    setup, pieces = Setup("openai", url=url, **settings), []
    plan = openai.plan(setup, None)
    listener = SimpleNamespace(hear=lambda piece, _=None: pieces.append(piece), wants_more=wants_more)
    openai.load(setup, plan, None)(
        sample(clip_of("red", "blue", size=(1920, 1080)), plan.frames, 512), "Well?", listener
    )
    return "".join(pieces)


def test_a_request_has_the_key_the_served_model_and_capped_pictures(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("NO_PROXY", "")
    assert ask(server.url, api_key="sesame").startswith(server.USUAL)
    (request,) = server.requests
    assert (request["path"], request["key"], request["model"]) == (
        "/v1/chat/completions",
        "Bearer sesame",
        "served-model",
    )
    assert [picture.size for picture in server.pictures(0)] == [(512, 288)] * 4


@pytest.mark.parametrize(
    ("replies", "text"),
    [
        ([(503, "loading"), (429, ""), (200, events("At ", "last."))], "At last."),
        ([(200, json.dumps({"choices": [{"message": {"content": "Not streamed."}}]}))], "Not streamed."),
        ([(200, 'data: {"choices": []}\n\n: keep-alive\n\n' + events("Yes."))], "Yes."),
        ([(200, events("<think>", "Hm.</th", "ink>\n", "Yes."))], "Yes."),
        ([(200, streamed({"content": "No DONE."}, finish_reason="stop"))], "No DONE."),
        ([(200, events("ab" * 5000))], "ab" * 720),
    ],
)
def test_answers_come_through(server, replies, text):
    server.replies.extend(replies)
    assert ask(server.url) == text


@pytest.mark.parametrize(
    ("reply", "message", "tries"),
    [
        ((500, "key sesame broke it"), r"answered 500 key \*\*\* broke it", 3),
        ((400, "at most 1 image"), "answered 400 at most 1 image", 3),
        ((400, "unknown field"), "answered 400 unknown field", 1),
        ((200, streamed({"reasoning_content": "Hm."}) + "data: [DONE]\n\n"), "tokens on reasoning", 1),
        ((200, events("<th", "ink>Let me see.")), "tokens on reasoning", 1),
        ((200, streamed({"content": "A man is not"})), "ended early, in mid-answer", 1),
        ((200, streamed({"role": "assistant"})), "closed the stream without finishing", 3),
        ((401, "sesame"), "check captioner.api_key$", 1),
        ((307, ""), "answered 307$", 1),
        ((200, "<html>"), "does not answer like", 1),
        ((200, 'data: {"error": "context is full"}\n\n'), "server failed: context is full", 1),
    ],
)
def test_failures_are_explained_after_a_bounded_number_of_tries(server, reply, message, tries):
    server.replies.extend([reply] * 9)
    with pytest.raises(CaptionerError, match=message):
        ask(server.url, api_key="sesame")
    assert len(server.requests) == tries


def test_a_server_that_is_down_fails_the_caption_but_not_the_start(server):
    url = f"http://127.0.0.1:{free_port()}/v1"
    assert openai.plan(Setup("openai", url=url), None).model == "auto"
    with pytest.raises(CaptionerError, match=f"no answer from {url}"):
        ask(url)


def test_a_silent_server_is_timed_out(server):
    server.replies.append(threading.Event())
    with pytest.raises(CaptionerError, match="did not answer in time"):
        ask(server.url, model="named", timeout_s=0.3)


def test_waiting_for_a_silent_server_can_be_cut_short(server):
    server.replies.append(threading.Event())
    assert ask(server.url, wants_more=lambda: not server.requests) == ""


def test_a_server_that_refuses_so_many_frames_gets_the_first_and_the_last_from_then_on(server):
    server.replies.append(
        (400, '{"error": {"message": "At most 2 image(s) may be provided in one prompt."}}')
    )
    setup = Setup("openai", url=server.url)
    generate = openai.load(setup, openai.plan(setup, None), None)
    clip = clip_of("white", "black", "black", "gray")
    for _ in range(2):
        generate(
            sample(clip, 4, 512), "Well?", SimpleNamespace(hear=lambda *_: None, wants_more=lambda: True)
        )
    assert [len(server.pictures(index)) for index in range(3)] == [4, 2, 2]
    assert [picture.getpixel((0, 0))[0] for picture in server.pictures(2)] == [255, 128]


def test_a_server_that_streams_no_probabilities_is_asked_without_them(server):
    server.replies.append((400, '{"error": "logprobs are not supported in streaming mode."}'))
    assert ask(server.url).startswith(server.USUAL)
    assert [request.get("logprobs") for request in server.requests] == [True, None]
