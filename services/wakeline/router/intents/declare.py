"""How a built-in intent is declared."""

import inspect
from collections.abc import Callable
from pathlib import Path

from wakeline.intents import Filter, Intent, Reply, intent
from wakeline.router.reading.commands import Action, Rule
from wakeline.router.reading.words import lines

_EXAMPLES = Path(__file__).with_name("examples")


def built_in(*filters: Filter, one_filter: bool = False) -> Callable[[Reply], Intent]:
    """In its file of examples, "+ WORDS" are more words that the reply accounts for, and "* THINGS" is a catalogue."""

    def declare(reply: Reply) -> Intent:
        written = lines(_EXAMPLES / f"{reply.__name__}.txt")
        examples = [line for line in written if not line.startswith(("+", "*"))]
        for things in (line[2:] for line in written if line.startswith("*")):
            examples += [frame.format(things) for frame in lines(_EXAMPLES / "catalogue.txt")]
        words = [word for line in written if line.startswith("+") for word in line[1:].split()]
        return intent(examples, filters=filters, one_filter=one_filter, words=words)(reply)

    return declare


def action(rule: Rule) -> Callable[[Reply], Intent]:
    return lambda reply: Action(reply.__name__, inspect.getdoc(reply) or "", reply, rule=rule)
