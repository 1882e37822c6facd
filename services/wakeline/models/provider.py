"""One attempt at a chat completion, over HTTP."""

from contextlib import suppress
from typing import Any

import aiohttp
import msgspec
from aiohttp.http_exceptions import HttpProcessingError
from yarl import URL

from wakeline.domain.models import Failure, Model, ModelReply, ModelRequest, Usage
from wakeline.models.replies import Assembly, BadReply, error_text
from wakeline.redaction import Redactor
from wakeline.settings.config import Provider
from wakeline.settings.settings import secret_from

_MAX_BODY_BYTES = 8 << 20
_RETRYABLE = frozenset({408, 409, 429})
_encode = msgspec.json.Encoder().encode


class Client:
    def __init__(self, provider: Provider, session: aiohttp.ClientSession, redactor: Redactor) -> None:
        self._provider = provider
        self._session = session
        self._redactor = redactor
        base = URL(str(provider.base_url))
        self._url = base.with_path(f"{base.path.rstrip('/')}/chat/completions", keep_query=True)
        self._timeout = aiohttp.ClientTimeout(sock_connect=10, sock_read=provider.timeout_s)
        self._headers = {"Content-Type": "application/json"}
        if key := secret_from(provider.api_key_env, f"provider {provider.name!r}"):
            self._headers["Authorization"] = f"Bearer {key}"

    async def complete(self, request: ModelRequest, model: Model) -> ModelReply:
        body = self._body(request)
        assembly = Assembly(model, len(body))
        try:
            async with self._session.post(
                self._url, data=body, headers=self._headers, timeout=self._timeout, allow_redirects=False
            ) as response:
                if response.status != 200:
                    retry = response.status >= 500 or response.status in _RETRYABLE
                    return self._failure(f"HTTP {response.status}: {_explain(await _read(response))}", retry)
                if response.headers.get("Content-Type", "").startswith("text/event-stream"):
                    await _read_stream(response, assembly)
                else:
                    assembly.feed(await _read(response))
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            return self._failure(str(error), True)
        except (aiohttp.ClientError, HttpProcessingError, TimeoutError, BadReply) as error:
            return self._failure(str(error) or type(error).__name__, True, assembly.usage())
        return self._redactor.message(assembly.reply())

    def _body(self, request: ModelRequest) -> bytes:
        body: dict[str, Any] = {"model": request.model, "messages": msgspec.Raw(request.messages)}
        if request.tools:
            body["tools"] = msgspec.Raw(request.tools)
        if request.max_output_tokens is not None:
            body[self._provider.output_limit_field] = request.max_output_tokens
        if self._provider.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return _encode(body)

    def _failure(self, reason: str, retry: bool, usage: Usage | None = None) -> Failure:
        # Redacted before it is cut, or the cut could leave most of a key behind.
        return Failure(f"provider {self._provider.name}: {self._redactor.text(reason)[:500]}", retry, usage or Usage())


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > _MAX_BODY_BYTES:
            raise BadReply(f"its reply is over the limit of {_MAX_BODY_BYTES >> 20} MiB")
    return bytes(body)


async def _read_stream(response: aiohttp.ClientResponse, assembly: Assembly) -> None:
    done = False
    async for line in response.content:
        if line.startswith(b"data:") and (data := line[5:].strip()):
            done |= data == b"[DONE]"
            if not done:
                assembly.feed(data)
    if not done and assembly.finish_reason is None:
        raise BadReply("its stream ended in the middle of the answer")


def _explain(body: bytes) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return error_text(msgspec.json.decode(body)["error"])
    return body.decode(errors="replace")
