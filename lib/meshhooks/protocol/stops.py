"""A request to stop a container, and its result, which the patch file cannot express."""

from typing import Literal, NamedTuple

MethodType = Literal["exec", "http", "signal", "ephemeral"]

# Why an attempt failed, for the next decision.
Cause = Literal["", "forbidden", "noAnswer", "noEndpoint", "noKill", "other"]

NO_KILL = "the image has neither `kill` nor `sh`"


class Method(NamedTuple):
    """One way to ask a container to end, with its port and user already worked out."""

    type: MethodType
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
        sender = "exec" if self.type == "signal" else "an ephemeral container"
        return f"SIG{self.signal} by {sender}"


class Stop(NamedTuple):
    container: str
    container_id: str
    methods: tuple[Method, ...]  # tried in order until one is accepted
    waits: bool = False  # it follows other sidecars, in a later run


class Attempt(NamedTuple):
    """What one method led to. Acceptance is not success: only the container's status is."""

    container: str
    method: Method
    error: str = ""
    cause: Cause = ""
