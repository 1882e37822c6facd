"""Which intent a turn has, with no model call. A reading accounts for the whole turn, or there is none."""

from wakeline.intents import Answer
from wakeline.router.reading.reader import Reader, Reading
from wakeline.router.reading.words import Names

__all__ = ["Answer", "Names", "Reader", "Reading"]
