"""Refusals whose message is meant for the caller. They keep their kind across the bus and become HTTP statuses."""

from collections.abc import Iterable


class Problem(Exception):
    status = 500


class Malformed(Problem):
    status = 400


class Unauthorized(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class Conflict(Problem):
    status = 409


class TooLarge(Problem):
    status = 413


class Invalid(Problem):
    status = 422


class OverBudget(Problem):
    status = 429


class BadGateway(Problem):
    status = 502


class Unavailable(Problem):
    """Something did not answer. What was asked may still have happened."""

    status = 503


def problem(status: int, message: str) -> Problem:
    """The exception that a status stands for."""
    kinds = {kind.status: kind for kind in Problem.__subclasses__()}
    return kinds.get(status, Problem)(message)


def unknown(what: str, name: str, choices: Iterable[str]) -> str:
    return f"unknown {what} {name[:80]!r}; choose from: {', '.join(choices) or '(there are none)'}"
