"""The planner's decisions, as pure functions: `decide` gives events, and `pending` gives the requests to send."""

from wakeline.planner.rules.decide import decide
from wakeline.planner.rules.pending import pending

__all__ = ["decide", "pending"]
