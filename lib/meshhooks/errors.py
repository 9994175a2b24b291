"""The one error that a person must fix. Failures that a retry may cure are `cluster.api.ApiError`."""


class InputError(Exception):
    """A file, a setting or an argument cannot be used. The message names the cause and the fix."""
