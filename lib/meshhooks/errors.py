"""The errors that every layer knows. What the API server says is a `cluster.api.ApiError`."""


class InputError(Exception):
    """A file, a setting or an argument cannot be used. The message names the cause and the fix."""


class OutOfTimeError(Exception):
    """Too little of the run is left to start a call."""
