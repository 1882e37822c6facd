"""The log and the bus, on a real nats-server."""

import asyncio
import os
import signal

import msgspec
import pytest

from wakeline.analyzer.follower import Follower
from wakeline.analyzer.warehouse import Warehouse
from wakeline.bus import Endpoint
from wakeline.bus.blobs import CHUNK_BYTES
from wakeline.bus.streams import store
from wakeline.domain.traces import Query
from wakeline.errors import Conflict, Problem, TooLarge, Unavailable
from wakeline.log import Aggregate, Artifact, Commit, Event, Kind, Log, Stamp
from wakeline.log.store import Identity
from wakeline.log.verify import verify
from wakeline.tasks import patiently


class Noted(Event, frozen=True):
    number: int
    text: str = ""
    attachment: Artifact | None = None


NOTES = Kind("notes", Noted, lambda _: (), lambda notes, event, _: (*notes, event))
KINDS = {"notes": NOTES}


def note(notes, fields, stamp):
    return [Noted(len(notes), **fields)]


async def test_racing_writers_each_decide_on_the_latest_state(log):
    async def write():
        notes = Aggregate(log, NOTES, "a")
        for _ in range(20):
            await notes.apply(note, {}, "ada")

    await asyncio.gather(*(write() for _ in range(5)))
    assert [each.number for each in (await Aggregate.load(log, NOTES, "a")).state] == list(range(100))
    assert (await verify(log, KINDS)).whole


async def test_an_append_in_doubt_is_stored_once_and_known_as_ones_own(log, server):
    notes = Aggregate(log, NOTES, "a")
    server.process.send_signal(signal.SIGSTOP)
    appending = asyncio.create_task(notes.apply(note, {}, "ada", patient=True))
    with pytest.raises(Unavailable):
        await Aggregate(log, NOTES, "b").apply(note, {}, "ada")
    await asyncio.sleep(0.5)
    server.process.send_signal(signal.SIGCONT)
    assert await appending == [Noted(0)]
    assert (await Aggregate.load(log, NOTES, "a")).state == (Noted(0),)


async def test_a_follower_sees_everything_once_across_a_kill(log, server):
    writer, reader, seen = Aggregate(log, NOTES, "a"), Aggregate(log, NOTES, "a"), []

    async def follow():
        async for commits in reader.follow():
            seen.extend(commit.events[0].number for commit in commits)
            if len(seen) >= 1500:
                return

    following = asyncio.create_task(follow())
    for number in range(1500):
        await writer.apply(note, {}, "ada", patient=True)
        if number == 100:
            server.process.kill()
            server.process.wait()
            server.nats()
    await following
    assert seen == list(range(1500)) and (await Aggregate.load(log, NOTES, "a")).state == writer.state


async def test_the_state_is_what_was_committed_after_redaction(log):
    notes = Aggregate(log, NOTES, "a")
    attachment = await log.put_text("a very-secret file")
    await notes.apply(note, {"text": "it is very-secret", "attachment": attachment}, "ada")
    assert notes.state == (await Aggregate.load(log, NOTES, "a")).state == (Noted(0, "it is [redacted]", attachment),)
    assert await log.get(attachment) == b"a [redacted] file"


async def test_a_commit_too_large_for_nats_is_refused_without_harm(log):
    notes = Aggregate(log, NOTES, "a")
    with pytest.raises(TooLarge):
        await notes.apply(note, {"text": "x" * (1 << 20)}, "ada")
    assert await notes.apply(note, {"text": "x" * 1_040_000}, "ada")


@pytest.mark.parametrize("size", [0, 1, CHUNK_BYTES, 3 * CHUNK_BYTES + 1])
async def test_artifacts_round_trip_and_can_be_stored_again(log, size):
    data = os.urandom(size)
    first, second = await asyncio.gather(log.put_bytes(data, "x/y"), log.put_bytes(data, "x/y"))
    assert first == second and await log.get(first) == data


async def test_the_log_cannot_be_deleted_from(log):
    await Aggregate(log, NOTES, "a").apply(note, {}, "ada")
    stream, _ = log.locate("notes", "a")
    for operation, body in ((f"STREAM.PURGE.{stream}", None), (f"STREAM.MSG.DELETE.{stream}", {"seq": 1})):
        with pytest.raises(Unavailable, match="not permitted"):
            await log.wire.jetstream(operation, body)


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        ("forge", "hash chain"),
        ("garble", "unreadable"),
        ("trim", "lacks sequences 1 to 1"),
        ("dangle", "lacks chunk"),
        ("swap", "match its hash"),
    ],
)
async def test_verify_finds_damage(log, damage, says):
    notes, (stream, subject) = Aggregate(log, NOTES, "a"), log.locate("notes", "a")
    attachment = await log.put_bytes(b"picture", "image/png")
    for _ in range(2):
        await notes.apply(note, {"attachment": attachment}, "ada")
    assert (await verify(log, KINDS)).whole
    if damage == "forge":
        await store(log.wire, subject, msgspec.msgpack.encode(Commit(b"wrong", b"", Stamp(0, ""), [Noted(2)])))
        with pytest.raises(Problem, match=says):
            await notes.refresh()
    elif damage == "garble":
        await store(log.wire, subject, b"\xc1")
    elif damage == "trim":
        config = (await log.wire.jetstream(f"STREAM.INFO.{stream}"))["config"]
        await log.wire.jetstream(f"STREAM.UPDATE.{stream}", config | {"max_msgs": 1})
    elif damage == "dangle":
        await notes.apply(note, {"attachment": Artifact("0" * 64, "image/png", 1)}, "ada")
    else:
        await store(log.wire, f"artifact.{attachment.sha256}.0", b"another")
    report = await verify(log, KINDS)
    assert not report.whole and any(says in problem for problem in report.problems)


async def test_a_newer_format_is_refused(log):
    await store(log.wire, "store.identity", msgspec.json.encode(Identity("x", 99, 8)))
    with pytest.raises(Problem, match="format 99"):
        await Log.open(log.wire, log.redactor)


async def test_the_bus_carries_large_messages_slow_answers_and_refusals(bus):
    echo = Endpoint("echo", bytes, bytes)

    async def handle(data):
        if data == b"no":
            raise Conflict("very-secret reasons")
        await asyncio.sleep(3.5 if data == b"slow" else 0)
        return data

    with pytest.raises(Unavailable, match="no service answers"):
        await bus.call(echo, b"")
    await bus.serve(echo, handle)
    large = os.urandom(3 << 20)
    assert await asyncio.gather(bus.call(echo, large), bus.call(echo, b"slow")) == [large, b"slow"]
    with pytest.raises(Conflict, match=r"^\[redacted\] reasons$"):
        await bus.call(echo, b"no")


async def test_clickhouse_is_exact_after_a_lost_insert_and_is_rebuilt_for_another_store(log, tmp_path):
    async def count(store_id, damage=None):
        warehouse = Warehouse(None, tmp_path / "clickhouse", store_id)
        try:
            positions = warehouse.positions()
            resumed = sum(positions.values())
            await patiently(Follower(log, warehouse, positions).catch_up)
            [[events]] = msgspec.json.decode(warehouse.query(Query("SELECT count() FROM events", "")))["rows"]
            if damage:
                warehouse._writer.command(
                    f"ALTER TABLE {warehouse._table} DELETE WHERE {damage} SETTINGS mutations_sync = 1"
                )
            return resumed, events
        finally:
            warehouse.close()

    notes = Aggregate(log, NOTES, "a")
    for _ in range(30):
        await notes.apply(note, {}, "ada")
    assert await count("0" * 16, damage="sequence BETWEEN 11 AND 15") == (0, 30)
    assert await count("0" * 16) == (10, 30)
    assert await count("0" * 16) == (30, 30)
    assert await count("1" * 16) == (0, 30)
