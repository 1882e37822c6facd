"""Hosts the user's own tools."""
