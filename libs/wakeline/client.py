"""A client of the HTTP API. Every POST carries an Idempotency-Key, so a lost answer is safely asked for again."""

import json
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any, Self
from urllib.parse import quote

import httpx
from httpx_sse import EventSource

from wakeline.errors import Invalid, Unavailable, problem

Json = dict[str, Any]

_RETRY_S = 0.25


def path(*parts: str) -> str:
    return "/v1/" + "/".join(quote(part, safe="") for part in parts)


class Client:
    def __init__(self, url: str, token: str, patience_s: float = 20, timeout_s: float | None = None) -> None:
        """While Wakeline is away or answers 503, a request is tried again for `patience_s`."""
        if not re.fullmatch(r"https?://(\[[\da-fA-F:]+\]|[\w.-]+)(:\d{1,5})?(/\S*)?", url):
            raise Invalid(f"Wakeline's URL must look like http://HOST:PORT, and {url!r} does not")
        self.url = url
        self.patience_s = patience_s
        self._http = httpx.Client(
            base_url=url,
            headers={b"Authorization": f"Bearer {token}".strip().encode()},
            timeout=httpx.Timeout(timeout_s, connect=5),
            # Plain HTTP has no use for certificates, which are slow to load, and its token must reach no proxy.
            verify=url.startswith("https"),
            trust_env=url.startswith("https"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        return self._send("GET", path, params=query).json()

    def post(self, path: str, body: Json | None = None, **query: Any) -> Any:
        return self._post(path, body or {}, params=query).json()

    def chat(self, turn: Json, on_text: Callable[[str], object]) -> Json:
        """Take a turn, passing on the reply's text as it comes."""
        with (
            closing(self._post(path("chat"), turn | {"stream": True}, stream=True)) as response,
            suppress(httpx.TransportError),
        ):
            for message in EventSource(response).iter_sse():
                body: Json = message.json()
                if message.event == "error":
                    raise problem(body["status"], body["detail"])
                if message.event == "reply":
                    return body
                on_text(body["text"])
        raise Unavailable("the reply was cut off")

    def download(self, path: str) -> bytes:
        return self._send("GET", path).content

    def steps(self, episode: str, after: int = 0) -> Iterator[Json]:
        """An episode's steps as they happen, until it ends, with no gap or repeat if the connection drops."""
        while True:
            headers = {"Last-Event-ID": str(after)}
            response = self._send("GET", path("episodes", episode, "events"), stream=True, headers=headers)
            try:
                for message in EventSource(response).iter_sse():
                    if message.data:
                        step = message.json()
                        after = step["number"]
                        yield step
                return
            except httpx.TransportError:
                time.sleep(_RETRY_S)
            finally:
                response.close()

    def _post(self, path: str, body: Json, **request: Any) -> httpx.Response:
        headers = {"Idempotency-Key": uuid.uuid4().hex, "Content-Type": "application/json"}
        return self._send("POST", path, content=json.dumps(body), headers=headers, **request)

    def _send(self, method: str, path: str, *, stream: bool = False, **request: Any) -> httpx.Response:
        deadline = time.monotonic() + self.patience_s
        while True:
            try:
                response = self._http.send(self._http.build_request(method, path, **request), stream=stream)
                if response.is_success:
                    return response
                response.read()
                explained = response.headers.get("Content-Type", "").startswith("application/problem+json")
                error = problem(
                    response.status_code, response.json()["detail"] if explained else response.reason_phrase
                )
            except httpx.TransportError as cause:
                error = Unavailable(f"can't reach Wakeline at {self.url}: {cause}")
            if not isinstance(error, Unavailable) or time.monotonic() >= deadline:
                raise error
            time.sleep(_RETRY_S)
