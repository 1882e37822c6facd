"""The manual's examples work as written."""

import json
import re
from pathlib import Path

from tests.support.model import call
from tests.support.stack import Stack
from wakeline.settings.toml import read_config

DOCS = Path(__file__).parents[2] / "docs"


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def test_the_settings_example_is_valid(tmp_path):
    (tmp_path / "wakeline.toml").write_text(example("settings.md", "toml"))
    assert read_config(tmp_path / "wakeline.toml").robots[0].keep_out


def test_the_tools_example_with_a_model_from_the_environment(tmp_path, model):
    (tmp_path / "my_tools.py").write_text(example("tools.md", "python"))
    task = model.script(call("lookup", n=8), call("open_door", door="north"), task="open the north door")
    with Stack(tmp_path, example("tools.md", "toml"), OPENAI_BASE_URL=model.url, WAKELINE_MODEL="any").up() as stack:
        episode = stack.cli("run", task, "--json", expect=3)
        assert stack.cli("approve", episode["id"], "--json")["status"] == "completed"
        assert sorted(row[:3] for row in stack.sql(example("traces.md", "sql"))) == [
            ["lookup", 1, 1],
            ["open_door", 1, 0],
        ]
    missing, opened = model.results(task)
    assert missing == "error: there is no part 8; try one of [7]"
    assert json.loads(opened) == {"opened": "north", "receipt": f"{episode['id']}-2"}
