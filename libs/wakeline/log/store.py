"""Where things lie in JetStream: the store's identity, its shards and its artifacts."""

import re
import secrets
import zlib

import msgspec

from wakeline.bus import Wire
from wakeline.bus.blobs import Blobs
from wakeline.bus.streams import WriteRefused, ensure_stream, last_message, last_sequence, store
from wakeline.errors import NotFound, Problem
from wakeline.log.commit import FORMAT_VERSION, Artifact
from wakeline.redaction import Redactor

DEFAULT_SHARDS = 8
MIN_SERVER_VERSION = (2, 10, 23)
"""Older servers lose acknowledged writes in a crash."""

_ID = re.compile(r"[A-Za-z0-9_-]{1,128}")
_APPEND_ONLY = {"deny_delete": True, "deny_purge": True}


class Identity(msgspec.Struct, frozen=True):
    id: str
    format: int
    shards: int


class Log:
    def __init__(self, wire: Wire, redactor: Redactor, identity: Identity) -> None:
        self.wire = wire
        self.redactor = redactor
        self.identity = identity
        self.streams = [f"LOG_{shard}" for shard in range(identity.shards)]
        self.blobs = Blobs(wire, "ARTIFACT")
        self.gaps: set[tuple[str, int]] = set()
        """Those that this process's refused writes left, until they are recorded."""

    @classmethod
    async def open(cls, wire: Wire, redactor: Redactor) -> "Log":
        """Open the store on this NATS server, making it first if there is none."""
        version = wire.client.connected_server_version
        if (version.major, version.minor, version.patch) < MIN_SERVER_VERSION:
            raise Problem(f"this nats-server is older than {'.'.join(map(str, MIN_SERVER_VERSION))}")
        await ensure_stream(wire, "STORE", "store.identity", **_APPEND_ONLY)
        while (stored := await last_message(wire, "STORE", "store.identity")) is None:
            # The identity comes last, so a store that has one must have every stream.
            new = cls(wire, redactor, Identity(secrets.token_hex(8), FORMAT_VERSION, DEFAULT_SHARDS))
            for shard, stream in enumerate(new.streams):
                await ensure_stream(wire, stream, f"log.{shard}.>", **_APPEND_ONLY)
            await ensure_stream(wire, new.blobs.stream, f"{new.blobs.prefix}.>", **_APPEND_ONLY)
            await store(wire, "store.identity", msgspec.json.encode(new.identity), after=0)
        log = cls(wire, redactor, msgspec.json.decode(stored.data, type=Identity))
        if log.identity.format > FORMAT_VERSION:
            raise Problem(f"this store has format {log.identity.format}; this Wakeline reads up to {FORMAT_VERSION}")
        present = (await wire.jetstream("STREAM.NAMES"))["streams"]
        if missing := [stream for stream in (*log.streams, log.blobs.stream) if stream not in present]:
            raise Problem(f"the store is DAMAGED: it lacks {', '.join(missing)}, with all that was in there")
        return log

    def locate(self, kind: str, id: str) -> tuple[str, str]:
        """An aggregate's stream and subject. Ids come from callers, so one that could act as a wildcard is refused."""
        if not _ID.fullmatch(id):
            raise NotFound(f"there is no {kind} {id[:80]!r}")
        shard = zlib.crc32(id.encode()) % self.identity.shards
        return self.streams[shard], f"log.{shard}.{kind}.{id}"

    async def append(self, stream: str, subject: str, data: bytes, after: int) -> int | None:
        """The new sequence, or None if the subject's last sequence is not `after`."""
        try:
            return await store(self.wire, subject, data, after)
        except WriteRefused:
            last = await last_message(self.wire, stream, "log.>")
            stored = last.sequence if last else 0
            if await last_sequence(self.wire, stream) > stored:
                self.gaps.add((stream, stored))
            raise

    async def put_bytes(self, data: bytes, media_type: str) -> Artifact:
        return Artifact(await self.blobs.put(data), media_type, len(data))

    async def put_text(self, text: str, media_type: str = "text/plain") -> Artifact:
        return await self.put_bytes(self.redactor.text(text).encode(), media_type)

    async def get(self, artifact: Artifact) -> bytes:
        return await self.blobs.get(artifact.sha256)
