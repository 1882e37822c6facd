"""Fetch the embedding model and prepare the built-in examples, so that a later start needs no network."""

import platformdirs

from wakeline.router.intents import BUILT_IN
from wakeline.router.reading import Reader

if __name__ == "__main__":
    cache = platformdirs.user_cache_path("wakeline")
    try:
        Reader(BUILT_IN).load(cache)
    except (OSError, ValueError) as error:
        raise SystemExit(f"Chat will be read by rules alone: {error}") from None
    print(cache)
