"""The user's own model: found, checked, and fitted to the model protocol."""
