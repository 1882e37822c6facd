"""The append-only log, and the runtime that every aggregate shares."""

from wakeline.log.aggregate import Aggregate, Kind
from wakeline.log.commit import Artifact, Commit, Event, Stamp, Value
from wakeline.log.store import Log

__all__ = ["Aggregate", "Artifact", "Commit", "Event", "Kind", "Log", "Stamp", "Value"]
