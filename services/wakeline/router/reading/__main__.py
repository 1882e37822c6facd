"""Fetch the embedding model and prepare the built-in examples, so that a later start needs no network."""

from wakeline.places import cache_folder
from wakeline.router.intents import BUILT_IN
from wakeline.router.reading import Reader

if __name__ == "__main__":
    cache = cache_folder()
    try:
        Reader(BUILT_IN).load(cache)
    except (OSError, ValueError) as error:
        raise SystemExit(f"Chat will be read by rules alone: {error}") from None
    print(cache)
