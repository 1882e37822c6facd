"""Which tier of model a request needs."""

import re
from enum import StrEnum

AUTO = "auto"


class Tier(StrEnum):
    CHEAP = "cheap"
    STANDARD = "standard"
    REASONING = "reasoning"
    VISION = "vision"


ROUTED = (AUTO, *(tier.value for tier in Tier))
"""What can be asked for in place of a model's id."""

_ENDS_CHARS = 500
"""People say what they want before or after a paste, not inside it."""
_LONG_CHARS = 2000
_REASONING = re.compile(
    r"\b(?:analy[sz](?:e|is|ing)|diagnos\w+|debug\w*|troubleshoot\w*|investigate|root[ -]cause|post-?mortem|prove"
    r"|derive|step[ -]by[ -]step|think (?:hard|carefully|through)|trade-?offs?|compare|figure out|work out why"
    r"|explain why|went wrong|why (?:is|are|was|were|did|does|do|has|have) (?:my|our|this|that|it|the)\b)"
)
_STANDARD = re.compile(r"```|\b(?:implement|refactor|script|function|code|sql|regex|summari[sz]e|draft|plan|design)\b")


def tier_for(text: str, *, asked: str = AUTO, images: bool = False, tools: bool = False) -> Tier:
    """`text` is the latest thing that the user said. The time does not depend on its length.

    If the model that was `asked` for is a tier, that wins over the text, though not over images.
    """
    if images:
        return Tier.VISION
    if asked in ROUTED and asked != AUTO:
        return Tier(asked)
    ends = (text if len(text) <= 2 * _ENDS_CHARS else f"{text[:_ENDS_CHARS]}\n{text[-_ENDS_CHARS:]}").lower()
    if _REASONING.search(ends):
        return Tier.REASONING
    return Tier.STANDARD if tools or len(text) > _LONG_CHARS or _STANDARD.search(ends) else Tier.CHEAP
