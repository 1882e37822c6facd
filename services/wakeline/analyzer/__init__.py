"""Keeps the log in ClickHouse, and answers SQL over it."""
