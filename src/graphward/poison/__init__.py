"""Attacks that poison a graph by flipping edges before training."""
