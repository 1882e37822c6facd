"""Leases, motion limits and the emergency stop, in front of gRPC drivers."""
