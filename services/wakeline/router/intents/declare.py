"""How a built-in intent is declared."""

import inspect
from collections.abc import Callable
from pathlib import Path

from wakeline.intents import Filter, Intent, Reply, intent
from wakeline.router.reading.commands import Action, Rule
from wakeline.router.reading.words import lines


def built_in(*filters: Filter, one_filter: bool = False) -> Callable[[Reply], Intent]:
    """In its file of examples, a line that starts with + lists more words that the reply accounts for."""

    def declare(reply: Reply) -> Intent:
        written = lines(Path(__file__).with_name("examples") / f"{reply.__name__}.txt")
        examples = [line for line in written if not line.startswith("+")]
        words = [word for line in written if line.startswith("+") for word in line[1:].split()]
        return intent(examples, filters=filters, one_filter=one_filter, words=words)(reply)

    return declare


def action(rule: Rule) -> Callable[[Reply], Intent]:
    return lambda reply: Action(reply.__name__, inspect.getdoc(reply) or "", reply, rule=rule)
