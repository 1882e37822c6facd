"""Pass a service's answer on in parts, as they come."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any, TypeVar

from litestar import Response
from litestar.response import Stream

from wakeline.errors import Problem

R = TypeVar("R")


def event_stream(events: AsyncGenerator[bytes, None]) -> Stream:
    return Stream(
        events, media_type="text/event-stream", headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    )


async def stream_or_answer(
    parts: AsyncGenerator[bytes | R, None],
    whole: Callable[[R], Response[Any]],
    event: Callable[[bytes | R | Problem], bytes],
) -> Response[Any]:
    """The status is sent only once the answer has begun, so that a refusal keeps its own."""
    first = await anext(parts)
    if not isinstance(first, bytes):
        await parts.aclose()
        return whole(first)

    async def events() -> AsyncGenerator[bytes, None]:
        async with aclosing(parts):
            yield event(first)
            try:
                async for part in parts:
                    yield event(part)
            except Problem as error:
                yield event(error)

    return event_stream(events())
