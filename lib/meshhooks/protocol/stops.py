"""A request to stop a container, and its result: the one act that is not a line of the patch file."""

from typing import NamedTuple


class Method(NamedTuple):
    """One way to ask a container to end, with its port and user already worked out."""

    type: str  # exec, http, signal or ephemeral
    command: tuple[str, ...] = ()
    port: int = 0
    path: str = ""
    signal: str = "TERM"
    image: str = ""
    user: int = 0

    def __str__(self) -> str:
        if self.type == "exec":
            return f"exec `{' '.join(self.command)}`"
        if self.type == "http":
            return f"POST :{self.port}{self.path}"
        return f"SIG{self.signal} by {'exec' if self.type == 'signal' else 'an ephemeral container'}"


class Stop(NamedTuple):
    container: str
    container_id: str
    methods: tuple[Method, ...]  # tried in order until one is accepted
    held: bool = False  # it follows other sidecars, in a later run


class Attempt(NamedTuple):
    """What one method led to. Acceptance is not success: only the container's status is."""

    container: str
    method: Method
    error: str = ""
    forbidden: bool = False
