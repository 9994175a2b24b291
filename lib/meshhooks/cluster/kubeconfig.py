"""Which cluster and user a list of kubeconfig files means. No error shows a field's value.

The `kubernetes` package's merger lets the last `current-context` win, skips a file that it may not
see, fails on an empty one, and saves text in a form that kubectl misreads.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json

_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_TEXTS = """cluster user namespace server tls-server-name proxy-url certificate-authority-data
    client-certificate-data client-key-data token username password as as-uid command installHint
    idp-issuer-url"""
_TYPES = {
    "text, in quotes": (str, [*_PATHS, *_TEXTS.split()]),
    "true or false": (bool, ["insecure-skip-tls-verify", "disable-compression"]),
    "a list": (list, ["clusters", "contexts", "users", "extensions", "as-groups", "args", "env"]),
    "a mapping": (dict, ["exec", "auth-provider", "as-user-extra"]),
}
_LONGEST_NAME = 255


class Entry(NamedTuple):
    """A cluster, a user or a context. Its fields are those that are set, with absolute paths."""

    name: str
    fields: Json
    file: str


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Like kubectl, it leaves a date as text."""


class _Dumper(yaml.SafeDumper):
    """It also quotes text that only kubectl would take for another type, such as y and 1e3."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_str)
_Dumper.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"[yYnN]$|[-+.0-9]"), None)


def select(paths: str, context: str | None) -> tuple[Entry, Entry, Entry]:
    """Return the named context, or else the current one, with its cluster and its user."""
    files = _read_all(paths)
    if not files:
        raise InputError("no such file")
    name = context or _current(files)
    contexts, clusters, users = (_merged(files, kind) for kind in ("context", "cluster", "user"))
    if name not in contexts:
        problem = f"it has no context {name!r}" if name else "it sets no current-context"
        fix = f"choose one with --context: {', '.join(contexts)}" if contexts else "add a context"
        raise InputError(f"{problem}; {fix}")
    cluster_name, user_name = (contexts[name].fields.get(key, "") for key in ("cluster", "user"))
    undefined = "which is not defined; add it, or add its file to KUBECONFIG"
    if cluster_name not in clusters:
        raise InputError(f"the context {name!r} needs the cluster {cluster_name!r}, {undefined}")
    secure = clusters[cluster_name].fields.get("server", "").lower().startswith("https://")
    if secure and user_name and user_name not in users:
        raise InputError(f"the context {name!r} needs the user {user_name!r}, {undefined}")
    return contexts[name], clusters[cluster_name], users.get(user_name, Entry("", {}, ""))


def current_context(paths: str) -> str:
    """Return the name of the current context, or "" if no file sets one."""
    require_names(paths)
    return _current(_read_all(paths))


def require_names(paths: str) -> None:
    """Refuse a file's contents, plain or in base64, before a message shows them as its name."""
    longest = max(len(part) for part in re.split(f"[/{os.pathsep}]", paths))
    if "\n" in paths or paths.startswith("{") or longest > _LONGEST_NAME:
        fix = "save them in a file, and give its name"
        raise InputError(f"a kubeconfig's contents were given in place of its name; {fix}")


@contextmanager
def editing(path: str) -> Iterator[Json]:
    """Yield a file's document under kubectl's lock, then save it if it has changed."""
    lock = f"{path}.lock"
    try:
        os.close(os.open(path, os.O_WRONLY))  # a refresh token may work once, so be sure of saving
        os.close(os.open(lock, os.O_CREAT | os.O_EXCL, 0o600))
        try:
            document = _read(path) or {}
            before = deepcopy(document)
            yield document
            if document != before:  # in place, so that its links, owner and mode stay
                Path(path).write_text(yaml.dump(document, Dumper=_Dumper, sort_keys=False))
        finally:
            os.remove(lock)
    except FileExistsError:
        raise InputError(f"{lock} is in the way; remove it unless kubectl is running") from None
    except OSError as error:
        cause = f"a renewed login cannot be saved in {path}: {error.strerror}"
        raise InputError(f"{cause}; make the file and its folder writable") from None


def checked(given: Any, where: str) -> Json:
    """Return the fields that are set. The package would take a blank one, or "false", as set."""
    if not isinstance(given, dict):
        raise InputError(f"{where} must be a mapping")
    fields = {key: value for key, value in given.items() if value not in (None, "", False, [])}
    for expected, (kind, keys) in _TYPES.items():
        for key in keys:
            if key in fields and not isinstance(fields[key], kind):
                raise InputError(f"in {where}, {key} must be {expected}")
    return fields


def _read(path: str) -> Json | None:
    """Return a file's first document, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            document: Json = next(yaml.load_all(file.read(), _Loader), {}) or {}
    except FileNotFoundError:
        return None
    except OSError as error:  # skipping it may choose another cluster
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path} is not valid YAML at line {line}; correct it") from None
    except (yaml.YAMLError, ValueError, LookupError):  # the last two from tags, as in `!!int x`
        raise InputError(f"{path} is not YAML text; save it as UTF-8, with no tags") from None
    if checked(document, path).get("kind", "Config") != "Config":
        raise InputError(f"{path} is not a kubeconfig: its kind must be Config")
    return document


def _read_all(paths: str) -> dict[str, Json]:
    # kubectl skips ~/a in a list, so expanding it there would choose another cluster.
    alone = os.path.expanduser(paths)
    names = [alone] if os.path.exists(alone) else paths.split(os.pathsep)
    return {name: document for name in names if (document := _read(name)) is not None}


def _current(files: dict[str, Json]) -> str:
    names = [document.get("current-context") for document in files.values()]
    return next((str(name) for name in names if name), "")


def _merged(files: dict[str, Json], kind: str) -> dict[str, Entry]:
    """The first file that has a name gives the whole entry."""
    merged: dict[str, Entry] = {}
    for path, document in files.items():
        own: dict[str, Entry] = {}
        file = os.path.abspath(path)
        for item in document.get(f"{kind}s") or ():
            if not isinstance(item, dict) or not isinstance(name := item.get("name") or "", str):
                raise InputError(f"in {path}, each {kind} must be a mapping whose name is text")
            if name in own:
                raise InputError(f"{path} has two {kind}s named {name!r}; remove one")
            fields = checked(item.get(kind) or {}, f"the {kind} {name!r} of {path}")
            for key in fields.keys() & _PATHS:
                fields[key] = os.path.normpath(os.path.join(os.path.dirname(file), fields[key]))
            own[name] = Entry(name, fields, file)
        merged = own | merged
    merged.pop("", None)
    return merged
