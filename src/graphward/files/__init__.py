"""Tables in, and result files out. Nothing here knows about graphs."""
