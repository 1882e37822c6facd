"""Leases, limits and the emergency stop, on arms that move in real time."""

import asyncio
import json
import time

import pytest

from tests.support.hardware import ADDRESS, DRIVER_TOKEN, robot_settings, start_driver
from tests.support.model import call
from tests.support.stack import Stack, eventually, key, statuses
from wakeline.robotics.arm import Arm

NEAR = {"position_m": [0.33, 0.0, 0.45]}
SLOW = {"position_m": [0.5, 0.2, 0.3], "speed_m_s": 0.01}


@pytest.fixture(scope="module")
def lab(tmp_path_factory, model):
    with Stack(tmp_path_factory.mktemp("lab"), robot_settings(model), DRIVER_TOKEN=DRIVER_TOKEN) as stack:
        start_driver(stack)
        yield stack.up()


@pytest.fixture
def stack(lab):
    lab.wait_until_ready()
    eventually(lambda: all(robot["reachable"] for robot in lab.get("/robots")))
    lab.post("/reset")
    return lab


def on_driver(stack, robot, action):
    """Talks to a driver directly, behind Wakeline's back."""

    async def connect():
        if robot == "arm-1":
            arm = Arm(ADDRESS, robot, DRIVER_TOKEN)
        else:
            address = stack.child("sim").environ()["WAKELINE_SIM_ADDRESS"]
            arm = Arm(address, robot, (stack.data / "sim-token").read_text())
        try:
            return await action(arm)
        finally:
            await arm.close()

    return asyncio.run(connect())


def moving(stack, robot):
    return on_driver(stack, robot, lambda arm: arm.status()).moving


def restart(stack):
    stack.supervisor.kill()
    stack.supervisor.wait()
    stack.up()


def test_a_stop_halts_latches_and_outlasts_a_restart(stack, model):
    episode = stack.start(model.script(call("move_to", **SLOW), call("move_to", **NEAR)), wait=0, robot="sim-1")
    eventually(lambda: moving(stack, "sim-1"))
    _, viewer = stack.token("viewer")
    first = viewer.post("/v1/robots/sim-1/stop").json()
    assert first["halted"] == ["sim-1"] and first["recorded"] and not moving(stack, "sim-1")
    episode = stack.settled(episode)
    assert (episode["stop_reason"], len(episode["calls"])) == ("emergency_stop", 1)

    def tries_to_move(robot):
        return statuses(stack.start(model.script(call("move_to", **NEAR)), robot=robot))

    assert (tries_to_move("sim-1"), tries_to_move("sim-2")) == (["error"], ["ok"])
    stack.supervisor.kill()
    for saved in stack.data.glob("sim/*"):
        saved.unlink()
    restart(stack)
    assert tries_to_move("sim-1") == ["error"]
    eventually(lambda: on_driver(stack, "sim-1", lambda arm: arm.status()).stop_id == first["stop_id"])

    second = stack.cli("stop", "sim-1", "--json")
    stack.post("/robots/sim-1/reset", {"stop_id": first["stop_id"]}, 409)
    headers = {"Idempotency-Key": key()}
    assert stack.post("/robots/sim-1/reset", {"stop_id": second["stop_id"]}, headers=headers)["stop_id"] is None
    assert tries_to_move("sim-1") == ["ok"]
    third = stack.post("/robots/sim-1/stop")
    assert third["stop_id"] in stack.post("/robots/sim-1/reset", expect=409, headers=headers)["detail"]


def test_a_reset_clears_only_what_was_stopped_before_it_and_all_of_that_or_nothing(stack, model):
    def latched():
        return [robot["id"] for robot in stack.get("/robots") if robot["stop_id"]]

    everything = stack.post("/stop")
    stack.post("/robots/sim-2/stop")
    stack.post("/reset", {"stop_id": everything["stop_id"]}, 409)
    assert latched() == ["sim-1", "sim-2", "arm-1"]
    stack.post("/reset")

    with stack.paused("robots"):
        stack.post("/reset", expect=503)
        stack.post("/robots/sim-2/stop", expect=503)
    stack.wait_until_ready()
    eventually(lambda: on_driver(stack, "sim-2", lambda arm: arm.status()).stop_id)
    assert latched() == ["sim-2"]


def test_an_old_reset_does_not_clear_a_drivers_newer_latch(stack):
    old, headers = stack.post("/robots/sim-1/stop")["stop_id"], {"Idempotency-Key": key()}
    stack.post("/reset", headers=headers)
    on_driver(stack, "arm-1", lambda arm: arm.stop("power-on"))
    assert stack.post("/reset", headers=headers)[2]["stop_id"] == "power-on"
    assert stack.post("/reset", {"stop_id": old})[2]["stop_id"] == "power-on"
    assert stack.post("/reset")[2]["stop_id"] is None


def test_stopping_one_robot_leaves_the_queue_waiting_for_another(stack, model):
    holders = [stack.start(model.script(call("ask_human", question="?")), robot=robot) for robot in ("sim-1", "sim-2")]
    queued = stack.start(model.script(call("move_to", **NEAR)), wait=0, scene="lift")
    eventually(lambda: stack.settled(queued, 0)["queued"])
    stack.post("/robots/sim-1/stop")
    eventually(lambda: stack.settled(holders[0])["stop_reason"])
    stack.post(f"/episodes/{holders[1]['id']}/cancel")
    assert (stack.settled(queued)["robot"], statuses(stack.settled(queued))) == ("sim-2", ["ok"])


def test_a_stopped_robots_episodes_act_neither_by_users_tools_nor_after_the_reset(stack, model):
    mark = key()
    stack.post("/robots/sim-1/stop")
    assert stack.start(model.script(call("act", key=mark)), robot="sim-1")["stop_reason"] == "emergency_stop"
    episode = stack.start(model.script(call("ask_human", question="Now?"), call("move_to", **NEAR)), robot="sim-1")
    stack.post("/reset")
    episode = stack.post(f"/episodes/{episode['id']}/answer", {"answer": "yes"}, wait=30)
    assert (episode["stop_reason"], statuses(episode), stack.marks(mark)) == ("emergency_stop", ["ok", "error"], [])


def test_a_motion_ends_with_its_grant(stack, model):
    task = model.script(call("gripper", action="open"), call("move_to", **SLOW))
    box = {"workspace_m": [[0.2, -0.3, 0.1], [0.6, 0.3, 0.6]], "max_speed_m_s": 0.2, "seconds": 4}
    assert statuses(stack.decide(stack.start(task, robot="arm-1"), motions=box)) == ["ok", "error"]
    assert "grant ran out" in model.results(task)[1] and not moving(stack, "arm-1")


def test_real_frames_go_only_to_providers_that_may_see_them(stack, model):
    for camera, status in (("sim-1", 200), ("arm-1", 403)):
        task = model.script("a table")
        stack.post("/chat", {"message": task, "camera": camera, "model": "priced"}, status)
        assert ("data:image/png" in json.dumps(model.requests[task])) == (status == 200)


def test_stopping_everything_reaches_users_tools_and_approvals(stack, model):
    running, refused = key(), key()
    acting = stack.start(model.script(call("act", key=running, seconds=60)), wait=0)
    waiting = stack.start(model.script(call("move_to", **NEAR)), robot="arm-1")
    eventually(lambda: stack.marks(running))
    with stack.paused("planner"):
        assert stack.cli("stop", "--json")["halted"] == ["sim-1", "sim-2", "arm-1"]
    assert (stack.settled(acting)["stop_reason"], statuses(stack.settled(acting))) == ("emergency_stop", ["cancelled"])
    eventually(lambda: stack.settled(waiting)["stop_reason"] == "emergency_stop")

    episode = stack.start(model.script(call("lookup", key="x"), call("act", key=refused)))
    assert (episode["stop_reason"], statuses(episode), stack.marks(refused)) == ("emergency_stop", ["ok", "error"], [])
    for robot in ("sim-1", "sim-2", "arm-1"):
        stack.cli("reset", robot)
    stack.decide(waiting, expect=409)
    assert statuses(stack.start(model.script(call("act", key=refused)))) == ["ok"]


def test_a_stop_says_which_robots_did_not_confirm(stack):
    with stack.paused("sim"):
        stopped = stack.post("/stop", expect=503)
    assert (stopped["halted"], stopped["not_confirmed"]) == (["arm-1"], ["sim-1", "sim-2"])
    eventually(lambda: on_driver(stack, "sim-1", lambda arm: arm.status()).stop_id == stopped["stop_id"])


def test_a_busy_robot_queues_work_in_order_and_names_its_holder(stack, model):
    holder = stack.start(model.script(call("ask_human", question="Done?")), robot="sim-1")
    queued = []
    for _ in range(3):
        queued.append(stack.start(model.script(call("observe")), wait=0, robot="sim-1"))
        assert eventually(lambda: stack.settled(queued[-1], 0)["queued"])["holder"] == holder["id"]
    assert stack.get("/robots")[0]["queue"] == [episode["id"] for episode in queued]
    assert stack.start(model.script(), scene="lift")["robot"] == "sim-2"
    assert stack.post(f"/episodes/{queued.pop(1)['id']}/cancel")["status"] == "cancelled"

    stack.post(f"/episodes/{holder['id']}/answer", {"answer": "yes"})
    assert [stack.settled(episode)["status"] for episode in queued] == ["completed"] * 2
    fences = [stack.events(episode, "RobotLeased")[0]["lease"]["fence"] for episode in (holder, *queued)]
    assert fences == sorted(set(fences))


def test_hardware_needs_a_person_and_keeps_to_its_limits(stack, model):
    assert "which robot" in stack.cli("run", "lift the red cube", expect=1)
    assert "which robot" in stack.post("/chat", {"message": "lift the red cube"})["reply"]
    stack.start("x", robot="arm-1", scene="lift", expect=422)
    task = model.script(
        call("move_to", position_m=[0.7, 0, 0.3]), call("move_to", **NEAR, speed_m_s=1), call("move_to", **NEAR)
    )
    episode = stack.start(task, robot="arm-1")
    for _ in range(3):
        episode = stack.decide(episode)
    assert (episode["status"], episode["verified"], statuses(episode)) == ("completed", None, ["error", "error", "ok"])
    outside, fast, moved = model.results(task)
    assert (
        "workspace" in outside
        and "0.25" in fast
        and json.loads(moved)["position_m"] == pytest.approx(NEAR["position_m"], abs=0.003)
    )


def test_an_approval_does_not_outlast_a_change_of_scene_or_robot(stack, model):
    for action in (call("move_to", **NEAR), call("open_door", key=key())):
        with stack.supervised("human_gated"):
            episode = stack.start(model.script(action), robot="sim-1")
            fence = stack.events(episode, "RobotLeased")[0]["lease"]["fence"]
            on_driver(stack, "sim-1", lambda arm, fence=fence: arm.load_scene(fence, "lift", 9))
            episode = stack.decide(episode)
        assert (episode["stop_reason"], statuses(episode)) == ("robot_changed", ["error"])

    episode = stack.start(model.script(call("move_to", **SLOW)), robot="arm-1")
    stack.configure(robot_settings(model, speed=0.3))
    restart(stack)
    assert stack.decide(episode)["stop_reason"] == "robot_changed"


def test_a_cancel_halts_the_arm(stack, model):
    episode = stack.start(model.script(call("move_to", **SLOW)), wait=0, robot="sim-1")
    eventually(lambda: moving(stack, "sim-1"))
    assert statuses(stack.post(f"/episodes/{episode['id']}/cancel", wait=30)) == ["cancelled"]
    assert not moving(stack, "sim-1") and stack.get("/robots")[0]["holder"] is None


def test_killed_inside_a_motion_simulation_looks_again_and_hardware_asks(stack, model):
    task = model.script(call("move_to", **SLOW), call("move_to", **NEAR))
    real = stack.decide(stack.start(model.script(call("move_to", **SLOW)), robot="arm-1"), wait=0)
    simulated = stack.start(task, wait=0, robot="sim-1")
    eventually(lambda: moving(stack, "sim-1") and moving(stack, "arm-1"))
    with stack.paused("robots") as robots:
        # Nothing tells the drivers to halt: their watchdogs do.
        eventually(lambda: not moving(stack, "sim-1") and not moving(stack, "arm-1"), 5)
        robots.kill()
    simulated, real = stack.settled(simulated), stack.settled(real)
    assert (simulated["status"], statuses(simulated)) == ("completed", ["unknown", "ok"])
    assert model.results(task)[0].startswith("unknown: ") and "position_m" in model.results(task)[0]
    assert (real["status"], statuses(real)) == ("waiting", ["unknown"]) and "fenced" in real["unresolved"][0]["detail"]
    leased, [refenced] = stack.events(real, "RobotLeased")[0], stack.events(real, "RobotRefenced")
    assert on_driver(stack, "arm-1", lambda arm: arm.status()).fence == refenced["fence"] > leased["lease"]["fence"]
    stack.post(f"/episodes/{real['id']}/cancel")


def test_killed_inside_a_gripper_call_it_is_not_sent_again(stack, model):
    episode = stack.start(model.script(call("gripper", action="close")), wait=0, robot="sim-2")
    on_driver(stack, "sim-2", _until_moving)
    stack.child("robots").kill()
    episode = stack.settled(episode)
    assert statuses(episode) == ["unknown"]
    assert stack.sql(f"SELECT count() FROM events WHERE id = '{episode['id']}-1' AND type = 'CallClaimed'") == [[1]]


async def _until_moving(arm):
    deadline = time.monotonic() + 30
    while not (await arm.status()).moving:
        assert time.monotonic() < deadline


def test_losing_nats_halts_the_arm(stack, model):
    episode = stack.start(model.script(call("move_to", **SLOW)), wait=0, robot="sim-1")
    eventually(lambda: moving(stack, "sim-1"))
    with stack.paused("nats-server"):
        eventually(lambda: not moving(stack, "sim-1"), 10)
    stack.wait_until_ready()
    assert statuses(stack.settled(episode)) == ["error"]
