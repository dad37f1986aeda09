"""Failures that are not the program's fault."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and is fit to show to a user."""


class CancelledError(Exception):
    """Raised by a progress callback to stop the work that it watches."""
