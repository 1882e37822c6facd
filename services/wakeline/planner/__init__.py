"""Runs episodes: the next step, supervision and budgets."""
