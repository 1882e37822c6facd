import openai
import pytest

from tests.support.model import ScriptedModel
from tests.support.stack import ADMIN_TOKEN, TOOLS, Stack

NEMOTRON = "nvidia/Nemotron-3_5-Lightning"
BIG = 'input_price = 10, output_price = 100, thinking_off = { effort = "none" }'


def settings(first, second, more=""):
    return f"""{more}
providers = [
    {{ name = "first", base_url = "{first.url}", api_key_env = "TEST_KEY" }},
    {{ name = "second", base_url = "{second.url}", stream = false, output_limit_field = "max_completion_tokens" }},
]
models = [
    {{ id = "big", provider = "first", tiers = ["reasoning", "vision"], {BIG} }},
    {{ id = "spare", provider = "second", tiers = ["cheap", "standard"], input_price = 2, output_price = 20 }},
    {{ id = "{NEMOTRON}", provider = "first", tiers = ["cheap", "standard", "vision"] }},
    {{ id = "gone", provider = "first", tiers = ["cheap"], input_price = 0, output_price = 0 }},
    {{ id = "unpriced", provider = "second", tiers = ["cheap"] }},
]
tools.files = ["{TOOLS}"]
"""


@pytest.fixture(scope="package")
def providers():
    """Two providers that play the same scripts. Only the first can list its models."""
    first, second = ScriptedModel(), ScriptedModel()
    second.scripts = first.scripts
    pricing = {"prompt": "0.000001", "completion": "0.00001"}
    first.listing = [
        {"id": "big"},
        {"id": "not-allowed"},
        {"id": NEMOTRON, "status": "active", "pricing": pricing, "architecture": {"modality": "text->text"}},
    ]
    yield first, second
    first.close()
    second.close()


@pytest.fixture(scope="package")
def stack(tmp_path_factory, providers):
    with Stack(tmp_path_factory.mktemp("tiers"), settings(*providers, "spend.daily_usd = 1000")).up() as stack:
        yield stack
        assert "Traceback" not in stack.output


@pytest.fixture
def model(providers):
    return providers[0]


@pytest.fixture
def client(stack):
    with openai.OpenAI(base_url=f"{stack.http.base_url}/v1", api_key=ADMIN_TOKEN, max_retries=0) as official:
        yield official
