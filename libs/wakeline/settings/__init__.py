"""Settings: the environment says where things are, and a TOML file says how they behave."""

from wakeline.settings.settings import Settings

__all__ = ["Settings"]
