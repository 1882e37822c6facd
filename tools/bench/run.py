"""Run Wakeline beside its peers, print a table, and exit 1 if a target is missed."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

PEERS = ["dbos.py postgres", "dbos.py sqlite-wal", "langgraph.py sqlite", "langgraph.py postgres --delta"]
MIN_SPEEDUP = 2.0
MAX_STOP_MS = 50


def measure(command: str) -> Any:
    print(f"measuring {command}", file=sys.stderr, flush=True)
    return json.loads(subprocess.check_output([sys.executable, *command.split()], cwd=Path(__file__).parent))


def main() -> int:
    ours, *peers = results = [measure("wakeline_loop.py"), *(measure(f"peer_{peer}") for peer in PEERS)]
    stop = measure("wakeline_stop.py")
    print("| System | rounds/s, 64 episodes | ms a round, one episode | bytes a round at 10 and 100 rounds |")
    print("|---|---|---|---|")
    for result in results:
        size, busy, alone = result["bytes_per_round"], result["c64"]["rounds_per_s"], result["c1"]["rounds_per_s"]
        print(f"| {result['peer']} | {busy:,.0f} | {1e3 / alone:.2f} | {size['10']:,} and {size['100']:,} |")
    speedup = ours["c64"]["rounds_per_s"] / max(peer["c64"]["rounds_per_s"] for peer in peers)
    print(f"\nAt 64 episodes: {speedup:.1f} times the best peer (target: {MIN_SPEEDUP:g}).")
    print(f"Emergency stop: {stop} (target: a halt within {MAX_STOP_MS} ms at p99).")
    return int(speedup < MIN_SPEEDUP or stop["halt_ms_p99"] >= MAX_STOP_MS)


if __name__ == "__main__":
    sys.exit(main())
