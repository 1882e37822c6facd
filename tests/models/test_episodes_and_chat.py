"""Tiers, failures and spend, as episodes and conversations meet them."""

import base64
import json
import threading

import pytest
from httpx_sse import connect_sse

from tests.models.conftest import NEMOTRON
from tests.support.model import Raw, call, sse
from tests.support.stack import PROVIDER_KEY, key


def test_an_episode_gets_the_tier_of_its_task_and_a_stable_prefix(stack, model):
    task = model.script(call("lookup", key="a"), call("lookup", key="b"))
    episode = stack.start(task)
    assert (episode["model"], episode["tier"], episode["usage"]["usd"]) == (NEMOTRON, "standard", pytest.approx(0.0006))
    first, _, last = model.requests[task]
    assert last["messages"][:2] == first["messages"] and last["tools"] == first["tools"]
    assert stack.sql(f"SELECT DISTINCT model FROM model_calls WHERE episode_id = '{episode['id']}'") == [[NEMOTRON]]
    assert stack.start(model.script(task=f"diagnose the failure {key()}"))["model"] == "big"
    assert stack.start(model.script(), model="reasoning")["model"] == "big"
    assert f"Bearer {PROVIDER_KEY}" in model.authorizations


def test_quirky_streamed_calls_run_and_opaque_fields_go_back(stack, model):
    calls = [
        {"id": "", "function": {"name": "lookup", "arguments": '{"key": "a"}'}, "extra_content": {"signature": "s"}},
        {"id": "", "function": {"name": "lookup", "arguments": '{"key": "b"}'}},
    ]
    chunks = [{"choices": [{"delta": {"reasoning": "hm", "tool_calls": [each]}}]} for each in calls]
    task = model.script(sse(": PROCESSING", *chunks, {"choices": [{"delta": {}, "finish_reason": "stop"}]}))
    assert stack.start(task)["usage"]["estimated"] and model.results(task) == ["found a", "found b"]
    assert model.requests[task][1]["messages"][2]["tool_calls"][0]["extra_content"] == {"signature": "s"}


def test_a_cut_answer_is_counted_and_never_joined_to_the_next(stack, model):
    cut = sse(
        {"choices": [{"delta": {"content": "half an ans"}}], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}
    )
    replies = iter([cut, "whole"])
    episode = stack.start(model.script(lambda _: next(replies)))
    assert (episode["answer"], episode["usage"]["input_tokens"]) == ("whole", 110)
    assert stack.sql(f"SELECT status FROM model_calls WHERE episode_id = '{episode['id']}' ORDER BY at") == [
        ["error"],
        ["ok"],
    ]


def test_when_every_model_fails_the_episode_waits_for_a_person(stack, providers):
    mended = threading.Event()
    refusal = Raw(json.dumps({"error": {"message": f"bad key {PROVIDER_KEY}"}}), 401)
    task = providers[0].script(lambda _: "at last" if mended.is_set() else refusal)
    episode = stack.start(task)
    assert episode["status"] == "waiting" and "HTTP 401: bad key [redacted]" in episode["questions"][0]["question"]
    assert [request["model"] for each in providers for request in each.requests[task]] == [NEMOTRON, "big", "spare"]
    mended.set()
    body = {"answer": "mended", "question_id": episode["questions"][0]["id"]}
    assert stack.post(f"/episodes/{episode['id']}/answer", body, wait=30)["answer"] == "at last"


def test_a_bad_request_ends_the_episode_at_once(stack, model):
    task = model.script(Raw("no", 400))
    assert stack.start(task)["stop_reason"] == "model_error" and len(model.requests[task]) == 1


def test_a_missed_turn_costs_one_small_label_call_and_only_once(stack, model):
    message, before = model.script("A gripper hums.", task=f"write a haiku about gripper {key()}"), len(model.labelled)
    model.labels[message] = "chat"
    first, second = (stack.post("/chat", {"message": message}) for _ in range(2))
    assert (first["reply"], first["grounded"], first["tier"], first["model"]) == (
        "A gripper hums.",
        False,
        "cheap",
        NEMOTRON,
    )
    assert (first["usage"]["input_tokens"], second["usage"]["input_tokens"], first["episode_id"]) == (200, 100, None)
    [label] = model.labelled[before:]
    assert label["model"] == NEMOTRON and label["max_tokens"] <= 200 and len(json.dumps(label)) < 4000
    assert "tools" not in model.requests[message][0]


@pytest.mark.parametrize("label", ["emergency_stop", "start_task", "cancel", "start_drive", "list_episodes"])
def test_a_models_label_never_acts_and_never_overrides_a_negation(stack, model, label):
    message = model.script("Understood.", task=f"do not do that, number {key()}")
    model.labels[message] = label
    reply = stack.post("/chat", {"message": message})
    assert (reply["intent"], reply["reply"]) == (None, "Understood.")
    assert not any(robot["stop_id"] or robot["holder"] for robot in stack.get("/robots"))


def test_a_turn_that_names_a_model_goes_nowhere_else(stack, providers):
    (first, second), message = providers, providers[0].script("Noted.")
    second.labels[message], before = "chat", len(first.labelled)
    assert stack.post("/chat", {"message": message, "model": "spare"})["model"] == "spare"
    assert len(first.labelled) == before and first.requests[message] == []


def test_a_chat_answer_that_reaches_its_limit_is_kept_and_says_so(stack, model):
    message = model.script(sse({"choices": [{"delta": {"content": "It begins"}, "finish_reason": "length"}]}))
    model.labels[message] = "chat"
    assert (
        stack.post("/chat", {"message": message})["reply"] == "It begins\n(The answer was cut off at its output limit.)"
    )


def test_a_reply_streams_before_it_is_finished(stack, model):
    arrived = threading.Event()

    def slowly():
        yield sse({"choices": [{"delta": {"content": "First, "}}]}).body
        yield sse(
            {"choices": [{"delta": {"content": "ü second." if arrived.wait(20) else "late"}}]}, "data: [DONE]"
        ).body

    message = model.script(Raw(slowly(), content_type="text/event-stream"))
    model.labels[message], events = "chat", []
    with connect_sse(stack.http, "POST", "/v1/chat", json={"message": message, "stream": True}) as source:
        for event in source.iter_sse():
            events.append((event.event, event.json()))
            arrived.set()
    *deltas, (last, reply) = events
    assert (last, reply["reply"]) == ("reply", "First, ü second.") and deltas[0] == ("delta", {"text": "First, "})
    assert "".join(body["text"] for _, body in deltas) == reply["reply"]

    cut = model.script(sse({"choices": [{"delta": {"content": "half"}}]}))
    model.labels[cut] = "chat"
    assert "middle of the answer" in stack.cli("chat", cut, expect=1)
    assert "no model" in stack.cli("chat", "what is running?")


def test_a_turn_with_an_image_is_never_grounded(stack, model):
    picture = "data:image/png;base64," + base64.b64encode(b"\x89PNG" * 400_000).decode()
    before = len(model.labelled)
    reply = stack.post("/chat", {"message": model.script("A cube.", task="status"), "images": [picture]})
    assert (reply["reply"], reply["grounded"], reply["tier"], reply["model"]) == ("A cube.", False, "vision", "big")
    assert picture in json.dumps(model.requests["status"]) and len(model.labelled) == before
    assert "data:image/png" in stack.post("/chat", {"message": "x", "images": ["cat.png"]}, 422)["detail"]


def test_an_oversized_paste_keeps_its_head_and_tail_and_says_so(stack, model):
    known = set(model.requests)
    reply = stack.post("/chat", {"message": "HEAD " + "run stage 1 ok\n" * 70_000 + " TAIL"})
    [sent] = set(model.requests) - known
    assert sent.startswith("HEAD") and sent.endswith("TAIL") and len(sent) < 25_000
    assert not reply["grounded"] and "1,026,010 characters" in reply["reply"]


def test_spend_adds_up_and_says_what_was_saved(stack, model):
    before, (_, other) = stack.get("/spend"), stack.token("operator")
    other.post("/v1/chat", json={"message": model.script(call("lookup", key="x"))})
    stack.post("/chat/completions", {"model": "unpriced", "messages": [{"role": "user", "content": "x"}]})
    assert stack.post("/chat", {"message": "how much have we spent?"})["grounded"]
    after = stack.cli("spend", "--json")
    grown = {
        name: after[name] - before[name]
        for name in ("calls", "input_tokens", "output_tokens", "unpriced_tokens", "usd")
    }
    assert grown == {
        "calls": 4,
        "input_tokens": 400,
        "output_tokens": 40,
        "unpriced_tokens": 110,
        "usd": pytest.approx(0.0006),
    }
    assert after["saved"]["tiering_usd"] - before["saved"]["tiering_usd"] == pytest.approx(3 * 0.002 - 0.0006)
    assert (
        after["saved"]["grounded_turns"] == before["saved"]["grounded_turns"] + 1
        and after["saved"]["grounding_usd"] > 0
    )
    assert (after["caps"][0]["name"], after["caps"][0]["left"]) == ("daily_usd", pytest.approx(1000 - after["usd"]))
    assert "Saved:" in stack.cli("spend") and "unavailable" in stack.cli("models")
