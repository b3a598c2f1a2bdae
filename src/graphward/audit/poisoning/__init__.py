"""How far a few edges, changed before training, lower a model's score."""
