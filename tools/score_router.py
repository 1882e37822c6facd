"""Score the router's reader on files of {"text", "intent"} lines, where a null intent must not be grounded.

python tools/score_router.py tests/router/*.jsonl
"""

import argparse
import json
import statistics
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from wakeline.domain.calls import ASK_HUMAN, ROBOT_TOOLS
from wakeline.places import cache_folder
from wakeline.router.intents import BUILT_IN
from wakeline.router.reading import Names, Reader, Reading

NAMES = Names(frozenset({"sim-1", "arm-1"}), frozenset({*ROBOT_TOOLS, ASK_HUMAN}), frozenset({"small", "gpt-5-mini"}))


@dataclass(frozen=True)
class Result:
    text: str
    wanted: str | None
    reading: Reading | None
    ms: float

    @property
    def got(self) -> str | None:
        return self.reading.intent.name if self.reading else None

    @property
    def right(self) -> bool:
        return self.got == self.wanted

    @property
    def false_action(self) -> bool:
        return self.reading is not None and self.reading.intent.acts and not self.right


def score(reader: Reader, path: Path) -> list[Result]:
    results = []
    for row in map(json.loads, filter(str.strip, path.read_text(encoding="utf-8").splitlines())):
        start = time.perf_counter()
        reading = reader.read(row["text"], NAMES)
        results.append(Result(row["text"], row["intent"], reading, (time.perf_counter() - start) * 1000))
    return results


def report(results: list[Result], *, misses: bool) -> None:
    def share(part: int, whole: int) -> str:
        return f"{part}/{whole} ({part / max(whole, 1):.1%})"

    groundable = [each for each in results if each.wanted]
    others = [each for each in results if not each.wanted]
    times = sorted(each.ms for each in results)
    print(f"  right intent      {share(sum(each.right for each in groundable), len(groundable))}")
    print(
        f"  another intent    {share(sum(bool(each.got) and not each.right for each in groundable), len(groundable))}"
    )
    print(f"  wrongly grounded  {share(sum(not each.right for each in others), len(others))}")
    print(f"  false actions     {sum(each.false_action for each in results)}")
    print(f"  stages            {dict(Counter(each.reading.stage for each in results if each.reading))}")
    print(f"  ms a turn         median {statistics.median(times):.2f}, p95 {times[len(times) * 95 // 100]:.2f}")
    for each in results:
        if misses and not each.right:
            print(f"  {'ACTED' if each.false_action else 'miss '} {each.wanted} -> {each.got}: {each.text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--rules-only", action="store_true", help="as when the embedding model can't be loaded")
    parser.add_argument("--no-misses", action="store_true", help="show no turn, so that a held-out file stays unseen")
    arguments = parser.parse_args()
    reader = Reader(BUILT_IN)
    if not arguments.rules_only:
        start = time.perf_counter()
        reader.load(cache_folder())
        print(f"loaded in {time.perf_counter() - start:.2f} s")
    for path in arguments.files:
        print(path)
        report(score(reader, path), misses=not arguments.no_misses)


if __name__ == "__main__":
    main()
