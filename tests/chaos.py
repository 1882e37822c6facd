"""Run episodes with real effects while services and nats-server are killed and paused at random.

Effects are counted in a file that Wakeline knows nothing of. Exits 1 if any promise was broken.
"""

import argparse
import json
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.model import ScriptedModel, call
from tests.support.stack import ADMIN_TOKEN, TOOLS, WAKELINE, Stack, eventually, settings_for
from wakeline.cli.stack.family import Child, Family
from wakeline.client import Client

CALLS = 3
WITHOUT_CLAIMS = """
from wakeline.tools.claims import Claimant

async def _always(self, host):
    return True

Claimant.take = _always
"""
TARGETS = ["nats-server", "planner", "executor"] * 3 + ["gateway"] * 2 + ["analyzer"]


class Chaos:
    def __init__(self, stack, model, family, seed):
        self.stack, self.model, self.family = stack, model, family
        self.random = random.Random(seed)
        self.faults, self.mid_call = Counter(), 0
        self.episodes = {}
        self.client = Client(str(stack.http.base_url), ADMIN_TOKEN, patience_s=300, timeout_s=30)
        self._resumers = []

    def start(self, number):
        steps = [call("act", key=f"{number}.{step}", seconds=0.15) for step in range(CALLS)]
        # The unpriced model is under its default cap, which must outlast the slices that kills strand.
        body = {"task": self.model.script(*steps), "model": "unpriced" if number % 2 else "priced"}
        self.episodes[number] = self.client.post("/v1/episodes", body)["id"]

    def effects(self):
        """For each mark, the processes that left it."""
        found = {}
        for line in (self.stack.folder / "effects").read_text().splitlines():
            mark, _, pid = line.rpartition(" ")
            found.setdefault(mark, []).append(int(pid))
        return found

    def strike(self):
        """Waits a moment for a call to begin, so that many faults land between its claim and its result."""
        name, kill = self.random.choice(TARGETS), self.random.random() < 0.6
        if not self.faults:
            name, kill = "executor", True  # The fault that claims exist for is in every run, however short.
        pause_s, replica = self.random.choice([0.3, 1, 2, 6]), self.random.random() < 0.5
        before, deadline, fresh = self.effects(), time.monotonic() + 3, {}
        while not fresh and time.monotonic() < deadline:
            time.sleep(0.01)
            fresh = {mark: pids for mark, pids in self.effects().items() if mark not in before and "end" not in mark}
        with suppress(psutil.NoSuchProcess):
            if name == "executor" and fresh:
                victim = psutil.Process(next(iter(fresh.values()))[0])
            elif name == "planner" and replica:
                victim = psutil.Process(self.family.children[0].process.pid)
            else:
                victim = self.stack.child(name)
            if kill:
                victim.kill()
            else:
                victim.suspend()
                self._resumers.append(threading.Timer(pause_s, _resume, [victim]))
                self._resumers[-1].start()
            self.faults[f"{'kill' if kill else 'pause'} {name}"] += 1
            now = self.effects()
            unfinished = any(f"{mark}.end" not in now for mark in fresh)
            self.mid_call += unfinished and name in ("executor", "nats-server", "planner")
            self.faults["of the host itself, mid-call"] += unfinished and name == "executor"

    def run(self, episodes, faults):
        with ThreadPoolExecutor(64) as pool:
            started = []
            for fault in range(faults):
                share = range(episodes * fault // faults, episodes * (fault + 1) // faults)
                started += [pool.submit(self.start, number) for number in share]
                self.strike()
                time.sleep(self.random.uniform(0.5, 2.5))
            for each in started:
                each.result()
        for resumer in self._resumers:
            resumer.join()
        self.stack.wait_until_ready()

    def judge(self):
        views = {number: self.client.get(f"/v1/episodes/{id}", wait=25) for number, id in self.episodes.items()}
        effects, broken = self.effects(), []
        broken += [f"effect {mark} happened {len(pids)} times" for mark, pids in effects.items() if len(pids) > 1]
        for episode in views.values():
            seen = [each["status"] for each in episode["calls"]]
            for each in episode["calls"]:
                if each["status"] == "ok" and len(effects.get(each["arguments"]["key"], ())) != 1:
                    broken.append(f"{each['id']} is ok, but not with exactly one effect")
            complete = (episode["status"], seen) == ("completed", ["ok"] * CALLS)
            if not complete and (episode["status"], seen[-1:]) != ("waiting", ["unknown"]):
                broken.append(f"{episode['id']} is {episode['status']} with calls {seen}: {episode['answer']}")
        [[stored]] = self.client.post("/v1/query", {"sql": "SELECT count() FROM episodes"})["rows"]
        if stored != len(views):
            broken.append(f"{len(views)} episodes were acknowledged, and {stored} are stored")
        broken += self.client.post("/v1/verify")["problems"]
        return {
            "episodes": dict(Counter(episode["status"] for episode in views.values())),
            "calls": dict(Counter(each["status"] for episode in views.values() for each in episode["calls"])),
            "faults": sum(count for name, count in self.faults.items() if name.startswith(("kill", "pause"))),
            "between_claim_and_result": self.mid_call,
            "by_kind": dict(sorted(self.faults.items())),
            "caps": self.client.get("/v1/spend")["caps"],
            "broken": broken,
        }


def _resume(process):
    with suppress(psutil.NoSuchProcess):
        process.resume()


def chaos(folder, episodes, faults, seed, claims=True):
    """`wakeline up`, with a second planner and a second executor so that paused ones are replaced."""
    model, family = ScriptedModel(), Family()
    tools = folder / "chaos_tools.py"
    tools.write_text(TOOLS.read_text() + ("" if claims else WITHOUT_CLAIMS))
    (folder / "effects").touch()
    with Stack(folder, settings_for(model, tools=tools), WAKELINE_CONFIG=str(folder / "wakeline.toml")).up() as stack:
        try:
            for name in ("planner", "executor"):
                family.start(Child(f"second {name}", [WAKELINE, "serve", name], stack.env))
            run = Chaos(stack, model, family, seed)
            eventually(lambda: len(stack.child("nats-server").net_connections()) > 8)
            run.run(episodes, faults)
            return run.judge()
        finally:
            family.stop()
            model.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=500)
    parser.add_argument("--faults", type=int, default=120)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--without-claims", action="store_true", help="shows that the checks can fail")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = chaos(Path(folder), args.episodes, args.faults, args.seed, not args.without_claims)
    print(json.dumps(report, indent=2))
    too_gentle = report["faults"] < args.faults * 5 // 6 or report["between_claim_and_result"] < args.faults // 6
    sys.exit("FAILED" if report["broken"] else "too few faults landed to tell" if too_gentle else 0)


if __name__ == "__main__":
    main()
