"""Keeps conversations. Answers a turn from state with no model, or passes it on."""
