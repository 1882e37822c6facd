"""The time to route a 100 KB paste: cut and redact it, try to ground it, and pick its tier. Needs Wakeline's Python."""

import json
import timeit

from wakeline.domain.conversation import shorten
from wakeline.domain.tiers import tier_for
from wakeline.places import cache_folder
from wakeline.redaction import Redactor
from wakeline.router.intents import BUILT_IN
from wakeline.router.reading import Names, Reader

PASTE = "".join(f"12:00:{line % 60:02} run 7 stage {line}: see https://ci.example/run/{line}\n" for line in range(1800))


def main() -> None:
    reader, redactor = Reader(BUILT_IN), Redactor(["a-provider-key-0123456789", "an-admin-token-0123456789"])
    reader.load(cache_folder())

    def route() -> object:
        message, _ = shorten(PASTE, redactor)
        return reader.read(message, Names(frozenset(), frozenset(), frozenset())) or tier_for(message)

    times_s = sorted(timeit.repeat(route, number=1, repeat=201))
    print(json.dumps({"bytes": len(PASTE), "ms": round(times_s[100] * 1e3, 2)}))


if __name__ == "__main__":
    main()
