"""The answer to a request, from a gateway or in a pod."""

import json
from typing import NamedTuple


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]  # with names in lower case
    body: str

    @property
    def echo(self):
        """What the backend got: service, method, host, path, headers, sni and attempt."""
        assert "x-echo" in self.headers, f"no backend answered: {self}"
        return json.loads(self.body)
