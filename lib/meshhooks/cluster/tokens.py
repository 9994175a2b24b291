"""Bearer tokens. No message here shows one, nor a value that may be one in the wrong field."""

from meshhooks.errors import InputError


def bearer(token: str, origin: str) -> str:
    """Return the Authorization header for a token. `origin` names it in errors."""
    token = token.strip()
    if not token:
        raise InputError(f"{origin} is empty; put a token in it")
    if not token.isprintable():
        raise InputError(f"{origin} has a line break or a control character; give only the token")
    return f"Bearer {token}"


class TokenFile:
    """A token that another program rotates, so it is read for each request."""

    def __init__(self, path: str, origin: str, known: str = ""):
        self._path, self._origin, self._known = path, origin, known

    def authorization(self) -> str:
        """Return the header for the file's token, or the last good one if the file has none now."""
        try:
            self._known = bearer(self._read(), self._origin)
        except InputError:
            if not self._known:
                raise
        return self._known

    def _read(self) -> str:
        try:
            with open(self._path, encoding="utf-8") as file:
                return file.read()
        except OSError as error:
            raise InputError(f"{self._origin} cannot be read: {error.strerror}") from None
        except ValueError:
            raise InputError(f"{self._origin} is not text; save it as UTF-8") from None
