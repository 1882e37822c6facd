"""HTTP to one provider."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import aiohttp
import msgspec
from aiohttp.http_exceptions import HttpProcessingError
from yarl import URL

from wakeline.models.breaker import Breaker
from wakeline.models.meter import BadReply, Meter, error_text
from wakeline.settings.config import Provider
from wakeline.settings.settings import secret_from

_MAX_BODY_BYTES = 16 << 20
_LISTING_TIMEOUT = aiohttp.ClientTimeout(total=4)
_TROUBLE = (aiohttp.ClientError, HttpProcessingError, TimeoutError, BadReply)


class AttemptFailed(Exception):
    def __init__(
        self, reason: str, status: int = 0, *, billed: bool = False, body: bytes = b"", wait_s: float = 0
    ) -> None:
        super().__init__(reason)
        self.status = status
        """The provider's HTTP status; 0 if it gave no answer."""
        self.billed = billed
        """The provider may have done the work."""
        self.body = body
        self.wait_s = wait_s


class Client:
    def __init__(self, settings: Provider, session: aiohttp.ClientSession) -> None:
        self.settings = settings
        self.breaker = Breaker()
        self._session = session
        self._completions = self._url("chat/completions")
        self._timeout = aiohttp.ClientTimeout(sock_connect=10, sock_read=settings.timeout_s)
        self._headers = {"Content-Type": "application/json"}
        if key := secret_from(settings.api_key_env, f"provider {settings.name!r}"):
            self._headers["Authorization"] = f"Bearer {key}"

    async def complete(self, body: bytes, meter: Meter) -> None:
        try:
            async with self._session.post(
                self._completions, data=body, headers=self._headers, timeout=self._timeout, allow_redirects=False
            ) as response:
                if response.status != 200:
                    said, wait_s = await _read(response), retry_after_s(response.headers.get("Retry-After", ""))
                    where = f" at {self._completions.path}" if response.status == 404 else ""
                    reason = f"HTTP {response.status}{where}: {_explain(said)}"
                    raise AttemptFailed(reason, response.status, body=said, wait_s=wait_s)
                if response.headers.get("Content-Type", "").startswith("text/event-stream"):
                    await _read_stream(response, meter)
                else:
                    await meter.feed(await _read(response), whole=True)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise AttemptFailed(str(error)) from error
        except BadReply as error:
            raise AttemptFailed(str(error), error.status) from error
        except _TROUBLE as error:
            raise AttemptFailed(str(error) or type(error).__name__, billed=True) from error

    async def listing(self) -> bytes | None:
        url = self._url(self.settings.models_path)
        with suppress(*_TROUBLE):
            async with self._session.get(
                url, headers=self._headers, timeout=_LISTING_TIMEOUT, allow_redirects=False
            ) as response:
                return await _read(response) if response.status == 200 else None
        return None

    def _url(self, path: str) -> URL:
        base, relative = URL(str(self.settings.base_url)), URL(path)
        return base.with_path(f"{base.path.rstrip('/')}/{relative.path}", keep_query=True).update_query(relative.query)


def retry_after_s(header: str) -> float:
    """The header gives seconds or a date."""
    with suppress(ValueError):
        return min(max(0.0, float(header)), 86_400)
    with suppress(ValueError, OverflowError):
        return min(max(0.0, parsedate_to_datetime(header).timestamp() - time.time()), 86_400)
    return 0.0


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > _MAX_BODY_BYTES:
            raise BadReply(f"its reply is over the limit of {_MAX_BODY_BYTES >> 20} MiB")
    return bytes(body)


async def _read_stream(response: aiohttp.ClientResponse, meter: Meter) -> None:
    done, size = False, 0
    async for line in response.content:
        if (size := size + len(line)) > 4 * _MAX_BODY_BYTES:
            raise BadReply(f"its stream is over the limit of {4 * _MAX_BODY_BYTES >> 20} MiB")
        if line.startswith(b"data:") and (data := line[5:].strip()):
            done |= data == b"[DONE]"
            if not done:
                await meter.feed(data, whole=False)
    if not done and meter.finish_reason is None:
        raise BadReply("its stream ended in the middle of the answer")


def _explain(body: bytes) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return error_text(msgspec.json.decode(body)["error"])
    return body.decode(errors="replace")
