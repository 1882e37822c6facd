"""Crashes and pauses lose nothing, and repeat no effect."""

import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import psutil
import pytest

from tests.support.model import call
from tests.support.stack import Stack, eventually, key, settings_for, statuses


@pytest.fixture(scope="module")
def fragile(tmp_path_factory, model):
    with Stack(tmp_path_factory.mktemp("fragile"), settings_for(model)).up() as stack:
        yield stack
        stack.wait_until_ready()
        assert stack.post("/verify")["whole"]


@pytest.fixture
def stack(fragile):
    fragile.wait_until_ready()
    return fragile


def begun(stack, model, *steps, mark, **body):
    episode = stack.start(model.script(*steps), wait=0, **body)
    return episode, eventually(lambda: stack.marks(mark))[0]


def claim_events(stack, episode, number=1):
    return [
        type
        for (type,) in stack.sql(f"SELECT type FROM events WHERE id = '{episode['id']}-{number}' ORDER BY sequence")
    ]


def test_killed_after_the_effect_the_call_is_unknown_and_budgets_go_on(stack, model):
    mark, after = key(), key()
    steps = [call("act", key=mark, seconds=60), call("act", key=after), call("act", key=after)]
    episode, host = begun(stack, model, *steps, mark=mark, budget={"tool_calls": 2})
    os.kill(host, signal.SIGKILL)
    episode = stack.settled(episode)
    assert (episode["status"], statuses(episode)) == ("waiting", ["unknown"])
    [lost] = episode["unresolved"]
    assert "could still happen" in lost["detail"]

    episode = stack.cli("resolve", lost["id"], "ok", "--note", "I saw it", "--json")
    assert (episode["stop_reason"], statuses(episode)) == ("tool_call_budget", ["ok", "ok", "cancelled"])
    assert len(stack.marks(mark)) == len(stack.marks(after)) == 1
    stack.post(f"/episodes/{episode['id']}/calls/{lost['id']}/resolve", {"outcome": "error"}, 409)


def test_a_read_only_call_is_repeated_after_a_crash(stack, model):
    mark = key()
    episode, host = begun(stack, model, call("lookup", key=mark, seconds=1), mark=mark)
    os.kill(host, signal.SIGKILL)
    assert statuses(stack.settled(episode)) == ["ok"] and len(stack.marks(mark)) == 2


def test_a_call_that_kills_its_host_is_not_repeated_for_ever(stack, model):
    mark = key()
    assert statuses(stack.start(model.script(call("read", what="die", name=mark)))) == ["error"]
    assert len(stack.marks(mark)) == 3


@pytest.mark.parametrize("change", ["profile", "stop"])
@pytest.mark.parametrize("held_up", ["planner", "executor"])
def test_a_held_up_decision_does_not_overtake_what_was_acknowledged_since(stack, model, change, held_up):
    first, mark, release = key(), key(), threading.Event()
    task = model.script(call("lookup", key=first), lambda _: release.wait(30) and call("act", key=mark))
    episode = stack.start(task, wait=0, scene="lift")
    eventually(lambda: len(model.requests[task]) == 2)
    try:
        with stack.paused(held_up):
            release.set()
            time.sleep(2.3)
            if change == "profile":
                stack.post("/supervision", {"supervision": "human_gated"})
            else:
                stack.post("/stop")
                stack.post("/reset")
        assert "ok" not in statuses(stack.settled(episode))[1:] and stack.marks(mark) == []
    finally:
        stack.post("/supervision", {"supervision": "standard"})
        stack.http.post(f"/v1/episodes/{episode['id']}/cancel")


def test_a_host_that_missed_a_stops_broadcast_still_interrupts_its_call(stack, model):
    mark = key()
    episode, _ = begun(stack, model, call("act", key=mark, seconds=40), mark=mark)
    nats = stack.child("nats-server")
    connections = len(nats.net_connections())
    with stack.paused("planner"):
        with stack.paused("executor"):
            eventually(lambda: len(nats.net_connections()) <= connections - 2)
            stack.post("/stop")
        eventually(lambda: "ClaimSettled" in claim_events(stack, episode))
    assert stack.settled(episode)["stop_reason"] == "emergency_stop" and stack.marks(f"{mark}.end") == []
    stack.post("/reset")


def test_a_dead_planners_episodes_move_on_and_long_calls_run_once(stack, model):
    mark, release = key(), threading.Event()
    thinking_task = model.script(lambda _: release.wait(30) and "thought")
    thinking = stack.start(thinking_task, wait=0)
    acting, _ = begun(stack, model, call("act", key=mark, seconds=6), mark=mark)
    eventually(lambda: model.requests[thinking_task])
    stack.child("planner").kill()
    release.set()
    acting, thinking = stack.settled(acting), stack.settled(thinking)
    assert statuses(acting) == ["ok"] and len(stack.marks(mark)) == 1
    assert [event["epoch"] for event in stack.events(acting, "OwnerChanged")] == [1, 2]
    assert (
        thinking["answer"] == "thought" and thinking["usage"]["estimated"] and len(model.requests[thinking_task]) == 2
    )


def test_long_jobs_on_two_workers_are_never_redelivered(stack, model):
    """More than a pull's batch for each planner, and each longer than every timer."""
    mark = key()
    with stack.replica("planner"), stack.replica("executor") as second:
        eventually(lambda: stack.start(model.script(call("lookup", key=mark))) and second.pid in stack.marks(mark))
        marks = [key() for _ in range(150)]
        episodes = [stack.start(model.script(call("act", key=each, seconds=6)), wait=0) for each in marks]
        assert {stack.settled(episode)["status"] for episode in episodes} == {"completed"}
    assert {len(stack.marks(each)) for each in marks} == {1}
    ids = [episode["id"] for episode in episodes]
    assert stack.sql(f"SELECT count() FROM events WHERE type = 'OwnerChanged' AND id IN {ids}") == [[150]]


def test_a_paused_host_that_wakes_changes_nothing_and_its_result_is_kept(stack, model):
    mark = key()
    episode, _ = begun(stack, model, call("act", key=mark, seconds=1), mark=mark)
    with stack.paused("executor"), stack.replica("executor"):
        waiting = stack.settled(episode)
    assert statuses(waiting) == ["unknown"]
    eventually(lambda: claim_events(stack, episode) == ["CallClaimed", "ClaimSettled", "LateResultKept"])
    assert stack.settled(episode) == waiting and len(stack.marks(mark)) == 1
    assert statuses(stack.post(f"/episodes/{episode['id']}/cancel")) == ["unknown"]


def test_a_paused_planner_that_wakes_changes_nothing_and_orphans_nothing(stack, model):
    first, second = key(), key()
    steps = [call("act", key=first, seconds=1), call("act", key=second, seconds=4)]
    with stack.replica("models"):
        episode, _ = begun(stack, model, *steps, mark=first)
        with stack.replica("planner"):
            with stack.paused("planner"):
                eventually(lambda: stack.marks(second))
            time.sleep(1)
        # The replacement is dead now. Had the old owner acknowledged the ticket on waking, nobody would go on.
        assert statuses(stack.settled(episode)) == ["ok", "ok"]
    assert len(stack.marks(first)) == len(stack.marks(second)) == 1
    assert len(stack.events(episode, "CallFinished")) == 2


def test_a_call_that_is_on_its_way_at_a_cancel_never_starts(stack, model):
    mark = key()
    with stack.paused("executor"):
        episode = stack.start(model.script(call("act", key=mark)), wait=0)
        eventually(lambda: stack.events(episode, "CallStarted"))
        assert statuses(stack.post(f"/episodes/{episode['id']}/cancel")) == ["cancelled"]
    assert statuses(stack.start(model.script(call("act", key=key())))) == ["ok"]
    assert stack.marks(mark) == [] and claim_events(stack, episode) == ["ClaimVoided"]


def test_with_nats_away_nothing_is_acknowledged_and_service_resumes(stack, model):
    mark, late = key(), key()
    asking = stack.start(model.script(call("ask_human", question="Now?")), scene="lift")
    episode, _ = begun(stack, model, call("act", key=mark, seconds=2), mark=mark)
    body, headers = {"task": model.script(call("act", key=late))}, {"Idempotency-Key": key()}
    # With the supervisor paused, nats-server stays dead.
    supervisor = psutil.Process(stack.supervisor.pid)
    nats = stack.child("nats-server")
    supervisor.suspend()
    try:
        nats.kill()
        refused = stack.http.post("/v1/episodes", json=body, headers=headers)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert (
            stack.post(f"/robots/{asking['robot']}/stop", expect=503)["halted"] == []
            and stack.http.get("/readyz").status_code == 503
        )
    finally:
        supervisor.resume()
    assert statuses(eventually(lambda: stack.http.get("/readyz").is_success and stack.settled(episode))) == ["ok"]
    eventually(lambda: stack.settled(asking)["stop_reason"] == "emergency_stop")
    stack.post("/reset")
    assert stack.post("/episodes", body, headers=headers, wait=60)["status"] == "completed"
    assert len(stack.marks(mark)) == len(stack.marks(late)) == 1


def test_what_waits_survives_a_restart_and_can_expire(tmp_path, model):
    mark, notified = key(), key()
    with Stack(tmp_path, settings_for(model, 'supervision = "human_gated"')).up() as stack:
        door = stack.start(model.script(call("open_door", key=mark)))
        asking = stack.decide(
            stack.start(model.script([call("act", key=notified), call("ask_human", question="Now?")]))
        )
        arm = stack.decide(stack.start("lift the red cube", scene="lift", model="rules"))
        changed = stack.start(model.script(call("launch", key=mark)))
        stack.supervisor.kill()
        stack.down()

        tools = tmp_path / "changed_tools.py"
        tools.write_text(
            Path(__file__).parents[1].joinpath("support/tools.py").read_text().replace("COSTLY", "READ_ONLY")
        )
        stack.configure(settings_for(model, 'supervision = "human_gated"\napprovals.expire_s = 2', tools))
        board = next(stack.data.glob("nats/**/KV_board"))
        subprocess.run(["rm", "-r", board], check=True)
        stack.up()
        assert [entry["status"] for entry in stack.get("/status")] == ["waiting"] * 4
        assert stack.decide(door)["status"] == "completed"
        assert statuses(stack.decide(changed)) == ["error"] and len(stack.marks(mark)) == 1
        assert stack.post(f"/episodes/{asking['id']}/answer", {"answer": "yes"}, wait=30)["status"] == "completed"
        assert len(stack.marks(notified)) == 1
        box = {"workspace_m": [[0.2, -0.45, 0], [0.75, 0.45, 0.6]], "max_speed_m_s": 0.5, "seconds": 60}
        assert stack.decide(arm, motions=box)["verified"] is True

        expiring = stack.start(model.script([call("ask_human", question="Now?"), call("open_door", key=mark)]))
        expiring = stack.post(f"/episodes/{expiring['id']}/answer", {"answer": "yes"})
        eventually(lambda: statuses(stack.settled(expiring)) == ["ok", "denied"])
        assert "expired" in stack.decide(expiring, expect=409)["detail"] and len(stack.marks(mark)) == 1


@pytest.mark.skipif(subprocess.run("unshare -Urm true", shell=True).returncode, reason="needs user namespaces")
def test_a_full_disk_gives_503_and_service_resumes(tmp_path, model):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ("unshare", "-Urm", "sh", "-c", f'mount -t tmpfs -o size=48m tmpfs {disk} && exec "$@"', "-")
    with Stack(tmp_path, settings_for(model), WAKELINE_DATA=str(disk / "data")).up(*mount) as stack:
        filler = f"/proc/{stack.supervisor.pid}/root{disk}/filler"
        marks = [key() for _ in range(12)]
        bodies = [{"task": model.script(call("act", key=mark), task=mark + " pad" * 2000)} for mark in marks]
        running, _ = begun(stack, model, call("act", key="running", seconds=1), "long " * 2000, mark="running")
        subprocess.run(["cp", "/dev/zero", filler], stderr=subprocess.DEVNULL)

        for mark, body in zip(marks, bodies, strict=True):
            assert "no space" in stack.post("/episodes", body, 503, {"Idempotency-Key": mark})["detail"]
        stopped = stack.http.post("/v1/robots/sim-1/stop").json()
        assert stopped["halted"] == ["sim-1"]
        eventually(lambda: stack.marks("running.end"))
        assert stack.settled(running, wait=1)["status"] == "running"

        os.unlink(filler)  # noqa: PTH108
        assert statuses(stack.settled(running)) == ["ok"]
        for mark, body in zip(marks, bodies, strict=True):
            assert stack.post("/episodes", body, headers={"Idempotency-Key": mark}, wait=60)["status"] == "completed"
        assert {len(stack.marks(mark)) for mark in ["running", *marks]} == {1}
        assert stack.get("/robots")[0]["stop_id"] == stopped["stop_id"]
        assert stack.post("/verify")["problems"] == []
        assert stack.sql("SELECT count() FROM episodes WHERE status = 'completed'") == [[13]]
