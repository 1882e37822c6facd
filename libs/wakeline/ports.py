"""Listening sockets."""

import errno
import random
import socket

from wakeline.errors import Invalid

# Below the range that the system draws outgoing ports from, so that a port stays free while its server restarts.
_QUIET_PORTS = range(22_000, 32_000)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise Invalid(f"port {port} on {host} is in use; pick another with --port") from None
        raise Invalid(f"can't listen on {host}, port {port}: {error}") from None


def free_port() -> int:
    """A loopback port that nothing listens on now."""
    for port in random.SystemRandom().sample(_QUIET_PORTS, 200):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise Invalid("found no free port on 127.0.0.1")
