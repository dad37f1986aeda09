"""Failures that are not the program's fault."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and is fit to show to a user."""


class ServiceError(InputError):
    """An outside service could not be reached, or did not give a whole and sound answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class CancelledError(Exception):
    """Raised by a progress callback to stop the work that it watches."""
