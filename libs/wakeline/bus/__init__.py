"""Typed requests and broadcasts between services, over core NATS."""

from wakeline.bus.bus import Bus
from wakeline.bus.channels import INTERRUPT, Endpoint, Topic
from wakeline.bus.wire import SILENCE_S, Wire

__all__ = ["INTERRUPT", "SILENCE_S", "Bus", "Endpoint", "Topic", "Wire"]
