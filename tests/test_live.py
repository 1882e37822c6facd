"""The protocol, against a real llama.cpp server. Its model is too weak to plan, so nothing here rates its answers."""

import json
import shutil
from pathlib import Path

import httpx
import openai
import pytest

from tests.support.stack import ADMIN_TOKEN, Stack, eventually, statuses
from wakeline.ports import free_port

pytestmark = [pytest.mark.live, pytest.mark.timeout(600)]

ROOT = Path(__file__).parents[1]
HOME = {
    "type": "function",
    "function": {
        "name": "go_home",
        "description": "Move the arm home.",
        "parameters": {"type": "object", "properties": {}},
    },
}
TOOL = '''from wakeline.tools import Effect, tool

@tool(effect=Effect.WORLD_MUTATING)
def go_home() -> str:
    """Move the arm home."""
    return "The arm is home."
'''


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    assert shutil.which("llama-server"), "put llama.cpp's llama-server on PATH (conda-forge and Homebrew have it)"
    folder, port = tmp_path_factory.mktemp("live"), free_port()
    (folder / "home.py").write_text(TOOL)
    settings = (
        f'providers = [{{ preset = "llama.cpp", base_url = "http://127.0.0.1:{port}/v1" }}]\ntools.files = ["home.py"]'
    )
    with Stack(folder, settings) as stack:
        model = ["-m", ROOT / ".venv-live/model.gguf", "--alias", "smol", "-c", "2048", "-n", "64", "--temp", "0"]
        template = ["--jinja", "--chat-template-file", ROOT / "tools/live/tools.jinja"]
        stack.spawn("llama-server", "--host", "127.0.0.1", "--port", str(port), *model, *template)
        eventually(lambda: _loaded(port), 120)
        yield stack.up()


def _loaded(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


@pytest.fixture
def ask(stack):
    client = openai.OpenAI(base_url=f"{stack.http.base_url}/v1", api_key=ADMIN_TOKEN, max_retries=0)
    return lambda text, **more: client.chat.completions.create(
        model="auto", messages=[{"role": "user", "content": text}], **more
    )


def test_its_one_model_is_discovered_and_used(stack):
    assert [(each["id"], each["status"]) for each in stack.cli("models", "--json")] == [("smol", "available")]


def test_streaming_gives_the_same_text_and_is_charged_what_the_server_counted(stack, ask):
    before, whole = stack.get("/spend")["output_tokens"], ask("Count to five.", max_tokens=16)
    pieces = [chunk.choices[0].delta.content or "" for chunk in ask("Count to five.", max_tokens=16, stream=True)]
    assert len(pieces) > 3 and "".join(pieces) == whole.choices[0].message.content
    assert stack.get("/spend")["output_tokens"] - before == 2 * whole.usage.completion_tokens


def test_json_schema_and_tools(ask):
    schema = {
        "type": "object",
        "properties": {"ok": {"type": "boolean"}},
        "required": ["ok"],
        "additionalProperties": False,
    }
    reply = ask(
        "Is water wet?", response_format={"type": "json_schema", "json_schema": {"name": "v", "schema": schema}}
    )
    assert list(json.loads(reply.choices[0].message.content)) == ["ok"]
    assert ask("Move the arm home.", tools=[HOME]).choices[0].message.tool_calls[0].function.name == "go_home"


@pytest.mark.parametrize("stream", [False, True])
def test_an_overflow_is_a_bad_request(ask, stream):
    with pytest.raises(openai.BadRequestError) as refused:
        ask("word " * 5000, stream=stream)
    assert refused.value.type == "exceed_context_size_error"


def test_an_episode_gates_the_models_call_and_sends_its_result_back(stack):
    episode = stack.start("Move the arm home.", tools=["go_home"], budget={"tool_calls": 1}, wait=300)
    assert [approval["tool"] for approval in episode["approvals"]] == ["go_home"]
    episode = stack.decide(episode, wait=300)
    assert statuses(episode)[0] == "ok" and len(stack.events(episode, "ModelAnswered")) == 2
    assert episode["usage"]["input_tokens"] > 0 and not episode["usage"]["estimated"]


def test_a_weak_models_label_sets_nothing_off(stack):
    reply = stack.post("/chat", {"message": "Say hello, and do not stop the robots."})
    assert not reply["grounded"] and reply["reply"] and not any(robot["stop_id"] for robot in stack.get("/robots"))
    assert stack.sql("SELECT status FROM model_calls WHERE role = 'label'") == [["ok"]]
