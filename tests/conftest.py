import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support.model import ScriptedModel  # noqa: E402
from tests.support.stack import Stack, settings_for  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def model():
    scripted = ScriptedModel()
    yield scripted
    scripted.close()


@pytest.fixture(scope="session")
def stack(tmp_path_factory, model):
    """One `wakeline up` for the tests that harm nothing."""
    with Stack(tmp_path_factory.mktemp("shared"), settings_for(model)).up() as shared:
        yield shared
        assert shared.post("/verify")["whole"]
        assert " ERROR " not in shared.output
