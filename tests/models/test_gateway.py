"""The OpenAI-compatible routes, through the official client."""

import itertools
import json
import threading
import time

import openai
import pydantic
import pytest

from tests.models.conftest import NEMOTRON
from tests.support.model import Raw, call, sse
from tests.support.stack import PROVIDER_KEY, eventually

PICTURE = "data:image/png;base64," + "iVBO" * 500_000


def ask(client, task, model="auto", **more):
    return client.chat.completions.create(model=model, messages=[{"role": "user", "content": task}], **more)


def text(piece, **more):
    return {"choices": [{"index": 0, "delta": {"content": piece}}], **more}


def last_call(stack, after):
    columns = "model, input_tokens, output_tokens, estimated, status"
    rows = eventually(lambda: stack.sql(f"SELECT {columns} FROM model_calls ORDER BY at LIMIT 9 OFFSET {after}"))
    [row] = rows
    return row


def calls(stack):
    return stack.sql("SELECT count() FROM model_calls")[0][0]


def test_models_are_listed_as_found_and_never_invented(client, model):
    listed = {each.id: each for each in client.models.list()}
    assert list(listed) == [
        "big",
        "spare",
        NEMOTRON,
        "gone",
        "unpriced",
        "auto",
        "cheap",
        "standard",
        "reasoning",
        "vision",
    ]
    assert [listed[id].status for id in ("big", "gone", "spare")] == ["available", "unavailable", "unknown"]
    assert (listed[NEMOTRON].input_price, listed[NEMOTRON].tiers) == (1, ["cheap", "standard"])
    asked = model.listed
    assert len(client.models.list().data) == len(listed) and model.listed == asked


@pytest.mark.parametrize(
    ("asked", "said", "goes_to", "extra"),
    [
        ("auto", "hello", NEMOTRON, {"chat_template_kwargs": {"enable_thinking": False}}),
        ("auto", "analyze this rollout", "big", {}),
        ("auto", "diagnose the failure", "big", {}),
        ("cheap", "analyze it cheaply", NEMOTRON, {"chat_template_kwargs": {"enable_thinking": False}}),
        ("big", "good morning", "big", {"effort": "none"}),
        ("spare", "analyze that", "spare", {}),
    ],
)
def test_the_cheapest_capable_model_answers_with_thinking_off(client, providers, asked, said, goes_to, extra):
    assert ask(client, said, asked).model == goes_to
    [request] = providers[0].requests[said] + providers[1].requests[said]
    assert request == {"model": goes_to, "messages": [{"role": "user", "content": said}], **extra}


def test_the_allowlist_holds_and_errors_have_openais_shape(client, stack):
    with pytest.raises(openai.NotFoundError, match="choose from: big") as refused:
        ask(client, "x", "not-allowed")
    assert refused.value.code == "model_not_found"
    with pytest.raises(openai.AuthenticationError) as refused:
        client.with_options(api_key="wrong").models.list()
    assert refused.value.type == "authentication_error"
    for body in ("{", "[]", '{"messages": []}', '{"messages": [{"role": "user"}], "max_tokens": -1}'):
        response = stack.http.post("/v1/chat/completions", content=body)
        assert (response.status_code, response.json()["error"]["type"]) == (400, "invalid_request_error")


def test_images_go_only_to_a_model_that_sees(client, model):
    task = model.script("a cube")
    content = [{"type": "text", "text": task}, {"type": "image_url", "image_url": {"url": PICTURE}}]
    assert ask(client, content, "cheap").model == "big"
    assert model.requests[task][0]["messages"][0]["content"] == content
    with pytest.raises(openai.BadRequestError, match="can't see images"):
        ask(client, content, NEMOTRON)

    failing = model.script(Raw("no", 403))
    with pytest.raises(openai.InternalServerError):
        ask(client, [{"type": "text", "text": failing}, content[1]], "vision")
    assert [request["model"] for request in model.requests[failing]] == ["big"]


def test_everything_passes_through_uncut(client, model):
    class Verdict(pydantic.BaseModel):
        ok: bool

    task = model.script('{"ok": true}', task="postgres://user:example@db " + "long " * 400_000)
    more = {"temperature": 0.25, "extra_body": {"top_k": 3, "chat_template_kwargs": {"enable_thinking": True}}}
    reply = client.chat.completions.parse(
        model=NEMOTRON, messages=[{"role": "user", "content": task}], response_format=Verdict, **more
    )
    [request] = model.requests[task]
    assert reply.choices[0].message.parsed == Verdict(ok=True) and request["response_format"]["type"] == "json_schema"
    assert (request["temperature"], request["top_k"], request["chat_template_kwargs"]) == (
        0.25,
        3,
        {"enable_thinking": True},
    )


@pytest.mark.parametrize("name", [NEMOTRON, "spare"])
@pytest.mark.parametrize("usage", [False, True])
def test_tool_calls_stream_and_are_charged(client, stack, model, name, usage):
    before, task = calls(stack), model.script([call("a", n=1), call("b", n=2)])
    tools = [{"type": "function", "function": {"name": each}} for each in "ab"]
    chunks = list(ask(client, task, name, tools=tools, stream=True, stream_options={"include_usage": usage}))
    pieces = [each for chunk in chunks for choice in chunk.choices for each in choice.delta.tool_calls or ()]
    assert ["".join(each.function.arguments for each in pieces if each.index == index) for index in (0, 1)] == [
        '{"n": 1}',
        '{"n": 2}',
    ]
    assert [chunk.usage.prompt_tokens for chunk in chunks if not chunk.choices] == [100] * usage
    assert last_call(stack, before) == [name, 100, 10, 0, "ok"]


def test_a_limit_goes_under_the_name_that_the_provider_heeds(client, providers):
    task = providers[0].script()
    ask(client, task, "spare", max_tokens=7)
    ask(client, task, "big", max_completion_tokens=7)
    assert [[name for name in each.requests[task][0] if name.startswith("max_")] for each in providers] == [
        ["max_tokens"],
        ["max_completion_tokens"],
    ]


@pytest.mark.parametrize(
    "first_reply",
    [
        Raw("down", 503),
        Raw('{"error": {"message": "upstream"}}'),
        sse(": PROCESSING", {"error": {"message": "x"}}),
        Raw("<html>"),
        Raw("key", 401),
    ],
    ids=["503", "error in a 200", "error in a stream", "not JSON", "401"],
)
def test_failover_before_the_first_byte(client, providers, first_reply):
    task = providers[0].script(lambda request: first_reply if request["model"] == NEMOTRON else "from the spare")
    assert "".join(chunk.choices[0].delta.content for chunk in ask(client, task, stream=True)) == "from the spare"
    assert [len(each.requests[task]) for each in providers] == [1, 1]
    ask(client, "all is well", NEMOTRON)


def test_an_upstream_that_dies_after_text_is_an_error_and_its_last_usage_counts(client, stack, providers):
    before, seen = calls(stack), []
    task = providers[0].script(
        sse(": comment", text("half", usage={"prompt_tokens": 10, "completion_tokens": 5}), text(" an"))
    )
    with pytest.raises(openai.APIError, match="middle of the answer"):
        for chunk in ask(client, task, stream=True):
            seen.append(chunk.choices[0].delta.content)
    assert seen == ["half", " an"] and providers[1].requests[task] == []
    assert last_call(stack, before) == [NEMOTRON, 10, 5, 0, "error"]


def test_a_client_that_leaves_is_charged_once_as_an_estimate(client, stack, model):
    before, dropped = calls(stack), threading.Event()

    def endless():
        try:
            for _ in range(3000):
                yield sse(text("word ")).body
                time.sleep(0.01)
        finally:
            dropped.set()

    with ask(client, model.script(lambda _: Raw(endless(), content_type="text/event-stream")), stream=True) as stream:
        assert len(list(itertools.islice(stream, 5))) == 5
    name, tokens_in, tokens_out, estimated, _ = last_call(stack, before)
    assert (name, estimated) == (NEMOTRON, 1) and tokens_in > 0 and 5 <= tokens_out < 3000
    assert dropped.wait(20) and calls(stack) == before + 1


@pytest.mark.parametrize("stream", [False, True])
def test_a_bad_request_is_not_retried_and_keeps_its_words(client, providers, stream):
    error = {"error": {"code": 400, "type": "exceed_context_size_error", "message": f"too long for {PROVIDER_KEY}"}}
    task = providers[0].script(Raw(json.dumps(error), 400))
    with pytest.raises(openai.BadRequestError, match=r"too long for \[redacted\]") as refused:
        ask(client, task, stream=stream)
    assert refused.value.type == "exceed_context_size_error"
    assert [len(each.requests[task]) for each in providers] == [1, 0]


def test_retry_after_is_waited_for_or_passed_on(client, model):
    times = []

    def limited(_):
        times.append(time.monotonic())
        return "now" if len(times) > 1 else Raw("slow down", 429, retry_after="1.5")

    assert ask(client, model.script(limited), "big").choices[0].message.content == "now" and times[1] - times[0] >= 1.5
    task = model.script(Raw("slow down", 429, retry_after="3600"))
    for _ in range(2):
        with pytest.raises(openai.RateLimitError) as refused:
            ask(client, task, "gone")
    assert int(refused.value.response.headers["Retry-After"]) > 3000 and len(model.requests[task]) == 1


def test_a_paid_attempt_that_fails_is_charged_to_its_own_model(client, stack, model):
    before = calls(stack)
    paid = Raw(json.dumps({"error": {"message": "oops"}, "usage": {"prompt_tokens": 500, "completion_tokens": 50}}))
    ask(client, model.script(lambda request: paid if request["model"] == NEMOTRON else "fine"))
    rows = stack.sql(
        f"SELECT model, role, input_tokens FROM model_calls ORDER BY at, role DESC LIMIT 9 OFFSET {before}"
    )
    assert rows == [[NEMOTRON, "retried", 500], ["spare", "api", 100]]


def test_a_bad_request_inside_a_200_is_not_retried(client, model):
    task = model.script(Raw('{"error": {"code": 400, "message": "no such field"}}'))
    with pytest.raises(openai.BadRequestError, match="no such field"):
        ask(client, task)
    assert len(model.requests[task]) == 1


def test_a_failing_model_is_left_alone_for_a_while_and_its_neighbours_are_not(client, model):
    task = model.script(lambda request: Raw("down", 500) if request["model"] == NEMOTRON else "fine")
    assert {ask(client, task).model for _ in range(12)} == {"spare"}
    assert 5 <= len(model.requests[task]) < 12
    assert ask(client, "analyze it").model == "big"
    eventually(lambda: ask(client, "back again").model == NEMOTRON, 60)
