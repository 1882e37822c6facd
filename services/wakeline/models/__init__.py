"""Talks to model providers, and is the only service that needs their keys."""
