import pytest

from wakeline.places import cache_folder
from wakeline.router.intents import BUILT_IN
from wakeline.router.reading import Reader


@pytest.fixture(scope="session")
def cache():
    return cache_folder()


@pytest.fixture(scope="session")
def reader(cache):
    loaded = Reader(BUILT_IN)
    loaded.load(cache)
    return loaded


@pytest.fixture(scope="session")
def rules():
    """A reader whose embedding model was never loaded."""
    return Reader(BUILT_IN)
