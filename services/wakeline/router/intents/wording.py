"""Small pieces of replies."""

from collections.abc import Sequence

LISTED = 10
NO_DRIVES = "This version of Wakeline has no Sim2Real drives"


def listing(heading: str, items: Sequence[str], most: int = LISTED) -> str:
    more = [f"and {len(items) - most} more"] if len(items) > most else []
    return "\n- ".join([heading, *items[:most], *more])


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def brief(text: str, most: int = 120) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 1 else f"${usd:,.2f}"
