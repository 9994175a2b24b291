"""Which cluster and user a list of kubeconfig files means, by kubectl's rules.

The `kubernetes` package merges by other rules: there the last `current-context` wins.
"""

import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from meshhooks.cluster import kubeconfig_file
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json

_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_LONGEST_NAME = 255


class Entry(NamedTuple):
    """A cluster, a user or a context. Its fields are those that are set, with absolute paths."""

    name: str
    fields: Json
    file: str


class Selection(NamedTuple):
    server: str
    context: Entry
    cluster: Entry
    user: Entry


def select(paths: str, context: str | None) -> Selection:
    """Merge the files, and return what the named context, or else the current one, points to."""
    files = _read_all(paths)
    if not files:
        raise InputError("no such file")
    name = context or _current(files)
    contexts = _merged(files, "context")
    if name not in contexts:
        problem = f"it has no context {name!r}" if name else "it sets no current-context"
        fix = f"choose one with --context: {', '.join(contexts)}" if contexts else "add a context"
        raise InputError(f"{problem}; {fix}")
    chosen = contexts[name]
    cluster_name, user_name = chosen.fields.get("cluster", ""), chosen.fields.get("user", "")
    clusters, users = _merged(files, "cluster"), _merged(files, "user")
    if cluster_name not in clusters:
        raise _undefined(name, "cluster", cluster_name)
    server = _server(clusters[cluster_name])
    if user_name and user_name not in users and server.startswith("https://"):
        raise _undefined(name, "user", user_name)
    user = users.get(user_name, Entry("", {}, ""))
    return Selection(server, chosen, clusters[cluster_name], user)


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


def _read_all(paths: str) -> dict[str, Json]:
    # kubectl skips ~/a in a list, so expanding it there would choose another cluster.
    alone = os.path.expanduser(paths)
    names = [alone] if os.path.exists(alone) else paths.split(os.pathsep)
    return {name: kubeconfig_file.read(name) for name in names if _is_present(name)}


def _is_present(path: str) -> bool:
    """A file that is hidden from us counts, since skipping it may choose another cluster."""
    try:
        os.stat(path)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return True


def _current(files: dict[str, Json]) -> str:
    names = [config.get("current-context") for config in files.values()]
    return next((name for name in names if name), "")


def _merged(files: dict[str, Json], kind: str) -> dict[str, Entry]:
    """The first file that has a name gives the whole entry."""
    merged: dict[str, Entry] = {}
    for path, config in files.items():
        own: dict[str, Entry] = {}
        for item in config.get(f"{kind}s") or ():
            name = item.get("name") or ""
            if name in own:
                raise InputError(f"{path} has two {kind}s named {name!r}; remove one")
            own[name] = _entry(name, item.get(kind) or {}, os.path.abspath(path))
        merged = own | merged
    merged.pop("", None)
    return merged


def _entry(name: str, given: Json, file: str) -> Entry:
    fields = {key: value for key, value in given.items() if value}
    for key in ("exec", "auth-provider"):  # even an empty one says that the user is not anonymous
        if given.get(key) is not None:
            fields[key] = given[key]
    folder = os.path.dirname(file)
    for key in _PATH_FIELDS:
        if key in fields:
            fields[key] = os.path.normpath(os.path.join(folder, str(fields[key])))
    return Entry(name, fields, file)


def _undefined(context: str, kind: str, name: str) -> InputError:
    problem = f"the context {context!r} needs the {kind} {name!r}, which is not defined"
    return InputError(f"{problem}; add it, or add its file to KUBECONFIG")


def _server(cluster: Entry) -> str:
    text = cluster.fields.get("server", "")
    subject = f"the server of the cluster {cluster.name!r}"
    malformed = f"{subject} is missing or not a URL; write it as https://HOST:PORT"
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        raise InputError(malformed) from None
    if "@" in url.netloc:
        raise InputError(f"{subject} holds a login; move it to the user's username and password")
    if not usable or " " in text or not text.isprintable():
        raise InputError(malformed)
    return f"{url.scheme}://{url.netloc}{url.path.rstrip('/')}"
