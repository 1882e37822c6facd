"""Discovery, against a scripted server that speaks each preset's format."""

import aiohttp
import pytest

from tests.models.conftest import NEMOTRON
from tests.support.model import ScriptedModel
from wakeline.domain.tiers import Tier
from wakeline.errors import Invalid
from wakeline.models import catalog
from wakeline.models.provider import Client
from wakeline.settings import Settings


@pytest.fixture
async def discover(tmp_path, monkeypatch):
    server = ScriptedModel()

    async def with_preset(preset, listing, **env):
        server.listing = listing
        (tmp_path / "w.toml").write_text(f'providers = [{{ preset = "{preset}", base_url = "{server.url}" }}]')
        keys = {"OPENAI_API_KEY": "k", "NEBIUS_TOKEN_FACTORY_KEY": "k", "WAKELINE_MODEL": ""}
        for name, value in {"WAKELINE_CONFIG": str(tmp_path / "w.toml"), **keys, **env}.items():
            monkeypatch.setenv(name, value)
        settings = Settings()
        found = catalog.Catalog(settings, {preset: Client(settings.providers[0], session)})
        await found.discover()
        return found

    monkeypatch.setattr(catalog, "_FRESH_S", 0)
    with_preset.server = server
    async with aiohttp.ClientSession() as session:
        yield with_preset
    server.close()


def ids(found, tier):
    return [rung.model.id for rung in found.rungs_for("auto", tier)]


async def test_nebius_gives_prices_and_modality_which_outlast_a_failed_refresh(discover):
    pricing = {"prompt": "0.00000006", "completion": "0.00000024"}
    listed = {"status": "active", "pricing": pricing, "architecture": {"modality": "text->text"}}
    found = await discover("nebius", [{"id": id, **listed} for id in (NEMOTRON, "MiniMaxAI/MiniMax-M3")])
    for status in ("available", "unknown"):
        assert {(each.status, each.input_price, each.output_price) for each in found.views()} == {(status, 0.06, 0.24)}
        with pytest.raises(Invalid, match="vision"):
            ids(found, Tier.VISION)
        discover.server.listing = None
        await found.discover()


async def test_openai_has_a_ladder_and_what_else_it_lists_is_never_routed_to(discover):
    found = await discover("openai", [{"id": id} for id in ("gpt-5", "gpt-5-mini", "whisper-1")])
    assert (found.default, ids(found, Tier.CHEAP)) == ("auto", ["gpt-5-mini", "gpt-5", "gpt-5-nano"])


async def test_a_servers_only_model_is_the_default(discover):
    found = await discover("vllm", [{"id": "mine", "max_model_len": 8192}])
    assert (found.default, found.views()[0].context_window) == ("mine", 8192)


async def test_among_several_none_is_picked_unasked(discover):
    listing = [{"id": "qwen3:latest"}, {"id": "llama3:8b"}]
    assert (await discover("ollama", listing)).default == "rules"
    found = await discover("ollama", listing, WAKELINE_MODEL="qwen3")
    [rung] = found.rungs_for(found.default, Tier.CHEAP)
    assert (rung.model.id, rung.status, rung.thinking_off) == ("qwen3", "available", {})
