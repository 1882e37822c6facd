"""Check that the log is whole: no sequence missing, every chain unbroken, every named artifact intact."""

from collections.abc import Mapping
from typing import Any

import msgspec

from wakeline.bus.reader import read
from wakeline.bus.streams import last_sequence
from wakeline.errors import Problem, Unavailable
from wakeline.log.aggregate import Kind
from wakeline.log.commit import artifacts_in, link
from wakeline.log.gaps import known_gaps
from wakeline.log.store import Log

_MAX_LISTED = 100


class Verification(msgspec.Struct):
    whole: bool = True
    commits: int = 0
    aggregates: int = 0
    artifacts: int = 0
    problems: list[str] = []
    """The first 100."""

    def fault(self, problem: str) -> None:
        self.whole = False
        if len(self.problems) < _MAX_LISTED:
            self.problems.append(problem)


async def verify(log: Log, kinds: Mapping[str, Kind[Any, Any]]) -> Verification:
    report = Verification()
    named: set[str] = set()
    gaps: list[tuple[str, int, int]] = []
    for stream in log.streams:
        gaps += await _verify_shard(log, stream, kinds, report, named)
    explained = await known_gaps(log) if gaps and report.whole else frozenset()
    for stream, after, last in gaps:
        if (stream, after) not in explained:
            report.fault(f"{stream} lacks sequences {after + 1} to {last}")
    report.artifacts = len(named)
    for digest in named:
        try:
            await log.blobs.get(digest)
        except Unavailable:
            raise
        except Problem as error:
            report.fault(str(error))
    return report


async def _verify_shard(
    log: Log, stream: str, kinds: Mapping[str, Kind[Any, Any]], report: Verification, named: set[str]
) -> list[tuple[str, int, int]]:
    """Returns each gap as its stream, the sequence before it, and its own last sequence."""
    gaps = []
    heads: dict[str, bytes] = {}
    seen, last = 0, await last_sequence(log.wire, stream)
    async for batch in read(log.wire, stream, "log.>"):
        for stored in batch:
            if stored.sequence != seen + 1:
                gaps.append((stream, seen, stored.sequence - 1))
            seen = stored.sequence
            try:
                commit = kinds[stored.subject.split(".")[2]].decode(stored.data)
            except (KeyError, msgspec.DecodeError) as error:
                report.fault(f"{stored.subject} is unreadable at sequence {seen}: {error}")
            else:
                if commit.previous != heads.get(stored.subject, b""):
                    report.fault(f"the hash chain of {stored.subject} breaks at sequence {seen}")
                named.update(artifact.sha256 for artifact in artifacts_in(commit.events))
            heads[stored.subject] = link(stored.data)
        report.commits += len(batch)
    if seen < last:
        gaps.append((stream, seen, last))
    report.aggregates += len(heads)
    return gaps
