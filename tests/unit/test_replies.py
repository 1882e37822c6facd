"""Completions as providers really send them."""

import asyncio
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wakeline.domain.models import Completion, Failure, Model, Usage
from wakeline.models.meter import BadReply
from wakeline.models.replies import Assembly


def assemble(*bodies, on_text=None):
    async def feed():
        for body in bodies:
            await assembly.feed(json.dumps(body).encode(), whole="message" in json.dumps(body))

    assembly = Assembly(on_text)
    asyncio.run(feed())
    return assembly.reply(assembly.usage(Model("m", 2, 10, 1), 100), "m")


def delta(**fields):
    return {"choices": [{"delta": fields}]}


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.text(min_size=1).map(json.dumps)), min_size=1, max_size=4),
    st.sampled_from(["counted", "always 0", "missing"]),
    st.sampled_from(["once", "repeated", "empty"]),
    st.integers(1, 5),
)
def test_streamed_calls_come_out_whole(calls, indexes, ids, size):
    chunks = []
    for number, (name, arguments) in enumerate(calls):
        index = {"counted": {"index": number}, "always 0": {"index": 0}, "missing": {}}[indexes]
        id = "" if ids == "empty" else f"id{number}"
        chunks.append({**index, "id": id, "function": {"name": name}})
        for start in range(0, len(arguments), size):
            again = {"id": id} if ids != "once" else {}
            chunks.append({**index, **again, "function": {"arguments": arguments[start : start + size]}})
    reply = assemble(*(delta(tool_calls=[chunk]) for chunk in chunks))
    assert [(call.tool, call.arguments) for call in reply.calls] == calls


def test_usage_is_the_last_one_reported_and_cached_tokens_are_part_of_the_input():
    usage = {"prompt_tokens": 1000, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 400}}
    reply = assemble({"usage": {**usage, "completion_tokens": 1}}, {"choices": [], "usage": usage}, delta(content="hi"))
    assert reply.usage == Usage(1000, 5, 400, (600 * 2 + 400 * 1 + 5 * 10) / 1e6)
    assert assemble(delta(content="hi")).usage.estimated


def test_thinking_is_no_answer():
    assert assemble(delta(content="<think>hm</think> yes", reasoning_content="hm")).text == "yes"
    assert isinstance(assemble(delta(content="<think>hm")), Failure)
    assert "cut off" in assemble({"choices": [{"message": {"content": "ha"}, "finish_reason": "length"}]}).reason


@given(st.lists(st.integers(0, 22), max_size=6).map(sorted))
def test_thinking_is_never_streamed_wherever_the_chunks_break(cuts):
    text, shown = " <think>hm</think> a <b", []

    async def show(piece):
        shown.append(piece)

    assemble(*(delta(content=text[a:b]) for a, b in zip([0, *cuts], [*cuts, None], strict=True)), on_text=show)
    assert "".join(shown) == "a <b"


@pytest.mark.parametrize("reason", ["abort", "content_filter", "error"])
def test_an_answer_that_was_cut_off_is_a_failure(reason):
    assert reason in assemble(delta(content="half an ans"), {"choices": [{"finish_reason": reason}]}).reason


def test_a_providers_own_fields_are_kept():
    call = {"function": {"name": "a", "arguments": {"n": 1}}, "extra_content": {"sign": "x"}}
    [kept] = assemble({"choices": [{"message": {"tool_calls": [call]}}]}).calls
    assert (kept.arguments, json.loads(kept.opaque)) == ('{"n":1}', {"extra_content": {"sign": "x"}})


@pytest.mark.parametrize(
    ("body", "says"),
    [({"error": {"message": "no credit"}}, "no credit"), (delta(content="x" * 300_000), "limit"), ([], "not a chat")],
)
def test_bad_replies_say_why(body, says):
    with pytest.raises(BadReply, match=says):
        assemble(body)


FIELDS = st.sampled_from(["choices", "delta", "message", "content", "tool_calls", "function", "usage", "prompt_tokens"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(FIELDS, inner),
)


@given(JSON)
def test_any_json_is_a_reply_or_a_bad_reply(body):
    with suppress(BadReply):
        assert isinstance(assemble(body), Completion | Failure)
