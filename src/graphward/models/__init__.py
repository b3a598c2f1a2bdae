"""Victim networks, one training loop, and the protocol that every model meets."""
