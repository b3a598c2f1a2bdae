"""The errors that graphward raises on purpose."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause and the fix."""
