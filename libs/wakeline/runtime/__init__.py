"""What every service runs on."""

from wakeline.runtime.runtime import Runtime, Service

__all__ = ["Runtime", "Service"]
