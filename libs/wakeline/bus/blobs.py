"""Bytes of any size, as write-once chunks under their SHA-256."""

import hashlib
import itertools

from wakeline.bus.streams import last_message, store
from wakeline.bus.wire import Wire
from wakeline.errors import NotFound, Problem

CHUNK_BYTES = 512 << 10
"""Fits NATS's default 1 MiB message, even in base64. The last chunk is the one that is shorter."""


class Blobs:
    def __init__(self, wire: Wire, stream: str) -> None:
        self.stream = stream
        self.prefix = stream.lower()
        self._wire = wire

    async def put(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        for number, start in enumerate(range(0, len(data) + 1, CHUNK_BYTES)):
            await store(self._wire, f"{self.prefix}.{digest}.{number}", data[start : start + CHUNK_BYTES], after=0)
        return digest

    async def get(self, digest: str) -> bytes:
        chunks = []
        for number in itertools.count():
            chunk = await last_message(self._wire, self.stream, f"{self.prefix}.{digest}.{number}")
            if chunk is None:
                raise NotFound(f"{self.prefix} {digest} lacks chunk {number}")
            chunks.append(chunk.data)
            if len(chunk.data) < CHUNK_BYTES:
                break
        data = b"".join(chunks)
        if hashlib.sha256(data).hexdigest() != digest:
            raise Problem(f"{self.prefix} {digest} does not match its hash")
        return data
