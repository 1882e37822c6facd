"""Intents that users declare."""

import threading
from pathlib import Path

import pytest

from tools.score_router import NAMES, score
from wakeline.errors import Forbidden
from wakeline.intents import Answer, Ask, State, intent
from wakeline.router.intents import BUILT_IN
from wakeline.router.reading import Reader


@intent(examples=["how long is the GPU queue?", "are any GPUs free?", "how busy is the cluster?", "status"])
async def gpu_queue(state: State, ask: Ask) -> str:
    """How busy the GPUs are."""
    return "3 jobs wait."


@intent(examples=["what's for lunch today?", "what is the canteen serving?", "show the lunch menu"], name="lunch")
def menu(state: State, ask: Ask) -> str:
    """Today's lunch."""
    return threading.current_thread().name


@intent(
    examples=["what is the battery level?", "how much charge does the robot have?", "is the robot's battery low?"],
    filters=["robot"],
)
async def battery(state: State, ask: Ask) -> str:
    """A robot's charge."""
    return await ask.actions.stop(None) if ask.robot == "sim-1" else f"{ask.robot} is full."


@pytest.fixture(scope="module")
def extended(cache):
    reader = Reader([gpu_queue, menu, battery, *BUILT_IN])
    reader.load(cache)
    return reader


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ("hey, how long's the gpu queue right now", "gpu_queue"),
        ("is the cluster busy?", "gpu_queue"),
        ("do we have any free GPUs", "gpu_queue"),
        ("what's the GPU queue like?", "gpu_queue"),
        ("how crowded is the cluster", "gpu_queue"),
        ("what's on the lunch menu today", "lunch"),
        ("what are they serving in the canteen?", "lunch"),
        ("how much battery does the robot have left", "battery"),
        ("battery level of arm-1", "battery"),
        ("how long was the GPU queue yesterday?", None),
        ("how long is the GPU queue for Ada?", None),
        ("are any GPUs not free?", None),
        ("what is a GPU?", None),
        ("are any GPUs free, and what is running?", None),
        ("how long is the Nile?", None),
    ],
)
def test_a_few_examples_are_enough_for_close_paraphrases(extended, message, name):
    reading = extended.read(message, NAMES)
    assert (reading and reading.intent.name) == name


@pytest.mark.parametrize("file", ["phrasings.jsonl", "written.jsonl"])
def test_they_take_no_built_in_turn(reader, extended, file):
    before, after = (score(each, Path(__file__).with_name(file)) for each in (reader, extended))
    assert [old.text for old, new in zip(before, after, strict=True) if old.got and old.got != new.got] == []
    assert extended.read("status", NAMES).intent.name == "status"


async def test_replies(extended):
    async def answer(message):
        return await extended.read(message, NAMES).answer(None, object())

    assert await answer("how much charge does arm-1 have?") == Answer("arm-1 is full.")
    assert (await answer("show the lunch menu")).text != threading.current_thread().name
    with pytest.raises(Forbidden, match="only read"):
        await answer("how much charge does sim-1 have?")


def test_a_wrong_declaration_says_what_is_wrong():
    def documented(state):
        """Takes too little."""

    with pytest.raises(TypeError, match="list of examples"):
        intent(documented)
    with pytest.raises(ValueError, match="needs examples"):
        intent(examples=[])
    with pytest.raises(ValueError, match="choose from: episode"):
        intent(examples=["x"], filters=["colour"])
    with pytest.raises(ValueError, match="docstring"):
        intent(examples=["x"], name="bare")(lambda state, ask: "")
    with pytest.raises(TypeError, match="two arguments"):
        intent(examples=["x"])(documented)
    with pytest.raises(ValueError, match="two intents are named lunch"):
        Reader([menu, menu])
