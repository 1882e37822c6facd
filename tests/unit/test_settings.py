import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wakeline.errors import Invalid
from wakeline.settings import Settings
from wakeline.settings.toml import read_config

CLEAN = """supervision = "human_gated"

[[providers]]
name = "local"
base_url = "http://127.0.0.1:8080/v1"

[[models]]
id = "small"
provider = "local"
tiers = ["cheap"]
input_price = 0.06

[[robots]]
id = "arm-1"
address = "127.0.0.1:50051"
workspace_m = [[0.2, -0.4, 0.0], [0.7, 0.4, 0.6]]
max_speed_m_s = 0.25
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "wakeline.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_config(path)

    return read


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n").rstrip(),
        CLEAN.replace("supervision", "Supervision")
        .replace("human_gated", "HUMAN_GATED")
        .replace("[[models", "[[Models"),
    ],
)
def test_a_file_as_people_save_it(read, saved):
    assert read(saved) == read(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('name = "local"', "name = local", r"wakeline.toml: Invalid value \(at line 4"),
        ("input_price", "price", "line 11: models: unknown setting 'price'; choose from: id, provider, tiers"),
        ("human_gated", "none", "line 1: supervision: .*'standard', 'human_gated' or 'reviewed_autonomy'"),
        ('"cheap"', '"free"', "line 10: models.tiers: .*'cheap', 'standard'"),
        ('provider = "local"', 'provider = "far"', "line 9: unknown provider 'far'; choose from: local"),
        ('id = "small"\n', "", "line 7: models.id: Field required"),
        (
            "max_speed_m_s = 0.25",
            "",
            "line 13: robots: robot 'arm-1' is hardware, so it needs workspace_m and max_speed",
        ),
        ("0.25", "nan", "line 17"),
        ("0.25", "true", "line 17: .*valid number"),
        ('["cheap"]', '"cheap"', r"line 10: .*write tiers = \[...\]"),
        ('name = "local"', 'preset = "olama"', "choose from: openai, nebius, ollama, vllm, llama.cpp"),
        ("0.7, 0.4", "0.1, 0.4", "line 16: .*lowest corner"),
        ('"arm-1"', '"sim-1"', "'sim-1' is taken"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(read, old, new, says):
    with pytest.raises(Invalid, match=says):
        read(CLEAN.replace(old, new))


def test_utf_16_is_named_as_the_cause(read):
    with pytest.raises(Invalid, match="UTF-8"):
        read(CLEAN.encode("utf-16"))


@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text('[]"=.,\n{}#ax1', max_size=5))
def test_a_damaged_file_is_read_or_explained(tmp_path_factory, start, length, typed):
    path = tmp_path_factory.getbasetemp() / "damaged.toml"
    path.write_text(CLEAN[:start] + typed + CLEAN[start + length :])
    try:
        assert all(robot.max_speed_m_s for robot in read_config(path).robots)
    except Invalid as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize(
    ("env", "host", "model"),
    [
        ({}, None, None),
        ({"OPENAI_API_KEY": "k"}, "api.openai.com", "gpt-5-nano"),
        ({"NEBIUS_TOKEN_FACTORY_KEY": "k"}, "api.tokenfactory.nebius.com", "nvidia/Nemotron-3_5-Lightning"),
        ({"OPENAI_BASE_URL": "http://127.0.0.1:1/v1", "WAKELINE_MODEL": "mine"}, "127.0.0.1", "mine"),
        ({"OPENAI_BASE_URL": "http://127.0.0.1:1/v1", "OPENAI_API_KEY": "k"}, "127.0.0.1", None),
    ],
)
def test_the_environment_alone_is_enough(monkeypatch, tmp_path, env, host, model):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("WAKELINE_", "OPENAI_", "NEBIUS_"))]:
        monkeypatch.delenv(name)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    settings = Settings()
    assert [each.base_url.host for each in settings.providers] == [host] * bool(host)
    assert [each.id for each in settings.models][:1] == [model] * bool(model)


def test_a_preset_fills_in_what_is_left_out(read):
    [provider] = read('[[providers]]\nPreset = "Ollama"\nBase_URL = "http://127.0.0.1:1/v1"').providers
    assert (provider.name, provider.base_url.port) == ("ollama", 1)
    assert read('providers = [{ preset = "vllm" }]').providers[0].base_url.port == 8000
