"""Sequence numbers that a full disk used up.

When nats-server fails to write the first message of a block, it skips that message's sequence. Nothing is lost, but
it looks as if something was. So a writer that is refused records where it happened, and `verify` accepts that gap.
"""

from wakeline.log.aggregate import Aggregate, Kind
from wakeline.log.commit import Event, Stamp
from wakeline.log.store import Log

Gaps = frozenset[tuple[str, int]]


class WritesRefused(Event, frozen=True):
    stream: str
    after: int


def _evolve(gaps: Gaps, event: WritesRefused, stamp: Stamp) -> Gaps:
    return gaps | {(event.stream, event.after)}


def _decide(gaps: Gaps, refused: Gaps, stamp: Stamp) -> list[WritesRefused]:
    return [WritesRefused(stream, after) for stream, after in sorted(refused - gaps)]


GAPS = Kind[Gaps, WritesRefused]("gaps", WritesRefused, lambda _: frozenset(), _evolve)


async def record_gaps(log: Log) -> None:
    if refused := frozenset(log.gaps):
        await (await Aggregate.load(log, GAPS, "all")).apply(_decide, refused, "log")
        log.gaps -= refused


async def known_gaps(log: Log) -> Gaps:
    """Each as its stream, and the last sequence that was stored before it."""
    return (await Aggregate.load(log, GAPS, "all")).state | log.gaps
