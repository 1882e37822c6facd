"""Caps hold under concurrency, across replicas and across crashes."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.models.conftest import settings
from tests.support.model import Raw
from tests.support.stack import Stack, eventually

CAPS = """
spend.daily_usd = 0.5
spend.daily_unpriced_tokens = 5000
spend.tokens.intern.monthly_usd = 0.05
"""


def longest_answer(request):
    """Writes as much as it is allowed to, and slowly enough that calls overlap."""
    time.sleep(0.1)
    tokens = request.get("max_tokens") or request.get("max_completion_tokens") or 100_000
    usage = {"prompt_tokens": 10, "completion_tokens": tokens}
    return Raw(json.dumps({"choices": [{"message": {"content": "x"}}], "usage": usage}))


@pytest.fixture(scope="module")
def capped(tmp_path_factory, providers):
    with Stack(tmp_path_factory.mktemp("caps"), settings(*providers, CAPS)).up() as stack:
        stack.serve("models")
        eventually(lambda: providers[0].listed >= 2 and len(stack.child("nats-server").net_connections()) > 8)
        yield stack


def flood(client, model, name, times, **more):
    body = {"model": name, "messages": [{"role": "user", "content": model.script(longest_answer)}], **more}
    with ThreadPoolExecutor(times) as pool:
        return list(pool.map(lambda _: client.post("/v1/chat/completions", json=body), range(times)))


def test_caps_hold(capped, model):
    intern = capped.client(capped.post("/tokens", {"name": "intern", "role": "operator"})["token"])
    replies = flood(intern, model, "big", 20, max_tokens=100)
    assert [reply.status_code for reply in replies].count(200) == 4
    [refused] = {reply.json()["error"]["message"] for reply in replies if reply.status_code == 429}
    assert "the monthly cap of $0.05 for intern" in refused

    assert {reply.status_code for reply in flood(capped.http, model, "big", 30, max_tokens=100)} == {200}
    # With no limit of their own, requests are given one that fits.
    assert {reply.status_code for reply in flood(capped.http, model, "big", 10)} == {200, 429}
    assert {reply.status_code for reply in flood(capped.http, model, "unpriced", 20, max_tokens=900)} == {200, 429}
    spent = capped.get("/spend")
    assert 0.48 < spent["usd"] <= 0.5 and 4000 < spent["unpriced_tokens"] <= 5000

    capped.child("models").kill()
    capped.wait_until_ready()
    assert {reply.status_code for reply in flood(capped.http, model, "big", 5, max_tokens=200)} <= {429, 503}
    episode = capped.start(model.script(), model="big")
    assert episode["status"] == "waiting" and "daily cap of $0.5" in episode["questions"][0]["question"]
    assert capped.get("/spend")["usd"] == spent["usd"]
