"""Kustomize folders and charts, rendered by the user's own tools, with no network and no plugin."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from meshhooks.documents import reader
from meshhooks.documents.model import Document
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json, dig

CHART = "Chart.yaml"
MARKERS = (CHART, "kustomization.yaml", "kustomization.yml", "Kustomization")
SECONDS = 60

_INCLUDES = ("resources", "bases", "components")
_PLUGINS = ("generators", "transformers", "validators")
_PATHS = (
    *("path", "paths", "files", "envs", "env", "crds", "configurations"),
    *("patchesstrategicmerge", "targetfilepath"),
)
_ISOLATED = {
    "KUBECONFIG": os.devnull,
    "KUBERC": "off",  # it could add flags
    "GIT_ALLOW_PROTOCOL": "none",
    "HELM_NO_PLUGINS": "1",
}


class Rendered(NamedTuple):
    """An object, and where a person would edit it."""

    value: Any
    file: str
    written: Document  # its value is the object as that file has it, if that is known


class Folder:
    """One that has a kustomization or a Chart.yaml, which is its `marker`."""

    def __init__(self, marker: str):
        self.marker, self.path = marker, os.path.dirname(marker) or "."
        self.is_chart = os.path.basename(marker) == CHART
        first = next((each.value for each in reader.parse(reader.read(marker), marker)), None)
        self._says: Json = first if isinstance(first, dict) else {}
        self.is_a_part = self._says.get("kind") == "Component" or dig(first, "type") == "library"

    def parts(self) -> list["Folder"]:
        """List the kustomizations that it includes, at any depth, with itself first."""
        found, seen = [self], {os.path.realpath(self.path)}
        for folder in found:
            for path in folder._named(_INCLUDES):
                if os.path.realpath(path) not in seen and (marker := marker_in(path)):
                    seen.add(os.path.realpath(path))
                    found.append(Folder(marker))
        return found

    def files(self) -> list[str]:
        """List the paths that it names, for whatever use."""
        patches = (_beside(self.path, each) for each in _paths_in(self._says))
        return [*self._named((*_INCLUDES, *_PLUGINS)), *patches]

    def render(self, namespace: str) -> list[Rendered]:
        """Give its objects. A chart has its default values, and is installed in `namespace`."""
        return list(self._of_chart(namespace) if self.is_chart else self._of_kustomization())

    def _of_chart(self, namespace: str) -> Iterator[Rendered]:
        name = re.sub("[^a-z0-9]+", "-", str(self._says.get("name")).lower())[:53].strip("-")
        # A schema may refer to a URL, which helm would fetch.
        flags = f"--namespace={namespace}", "--skip-tests", "--skip-schema-validation"
        output = self._run(["helm", "template", name, os.path.abspath(self.path), *flags])
        file = self.marker
        for part in re.split(rb"(?m)^---\r?\n(?=# Source: )", output):
            if source := re.match(rb"# Source: [^/]+/(.+)", part):
                file = _beside(self.path, os.fsdecode(source[1].strip()))
                file = file if os.path.isfile(file) else self.marker  # as in a packed subchart
            for document in reader.parse(part, f"what helm made of {file}"):
                yield Rendered(document.value, file, Document(None, 1, {}))

    def _of_kustomization(self) -> Iterator[Rendered]:
        parts = self.parts()
        for part in parts:
            if remote := next(part._remote(), None):
                raise self._refusal(
                    f"{part.marker} names {remote[:200]}, which is not on this disk"
                )
        is_alone = shutil.which("kustomize") and not shutil.which("kubectl")
        tool = ["kustomize", "build"] if is_alone else ["kubectl", "kustomize"]
        output = self._run([*tool, os.path.abspath(self.path)])
        sources = _Sources(file for part in parts for file in part._named(_INCLUDES))
        affixes = [(p._says.get("namePrefix"), p._says.get("nameSuffix")) for p in parts]
        for document in reader.parse(output, f"what {tool[0]} made of {self.path}"):
            found = sources.of(document.value, affixes)
            yield found or Rendered(document.value, self.marker, Document(None, 1, {}))

    def _named(self, keys: Sequence[str]) -> list[str]:
        return [_beside(self.path, each) for each in self._entries(keys)]

    def _entries(self, keys: Sequence[str]) -> list[str]:
        wanted = () if self.is_chart else [key.lower() for key in keys]  # as Kustomize reads them
        return [
            e for key in self._says if str(key).lower() in wanted for e in _texts(self._says[key])
        ]

    def _remote(self) -> Iterator[str]:
        """Name what Kustomize might fetch, which no flag forbids."""
        for entry in self._entries(_INCLUDES):
            if "://" in entry or not os.path.exists(_beside(self.path, entry)):
                yield entry
        paths = list(_paths_in(self._says))
        for entry in self._entries(_PLUGINS):
            file = _beside(self.path, entry)
            if "\n" not in entry and ("://" in entry or not os.path.isfile(file)):
                yield entry  # what a folder would make of its configurations cannot be told
            text = entry.encode() if "\n" in entry else reader.read(file)
            paths += _paths_in([each.value for each in reader.parse(text, self.marker)])
        yield from (each for each in paths if re.match(r"(?i)https?://", each))

    def _run(self, command: list[str]) -> bytes:
        try:
            done = subprocess.run(
                command,
                env={**os.environ, **_ISOLATED},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise self._refusal(f"{command[0]} took more than {SECONDS} seconds") from None
        except OSError as error:
            raise self._refusal(f"{command[0]} cannot be run: {error.strerror}") from None
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())
            raise self._refusal(f"{command[0]} said: {said[:600].rstrip('.')}")
        return done.stdout

    def _refusal(self, cause: str) -> InputError:
        path = shlex.quote(self.path)
        command = f"kubectl kustomize {path}"
        if self.is_chart:
            command = f"helm template NAME {path} --dependency-update --values VALUES"
        elif any("helmCharts" in each._says for each in self.parts()):
            command += " --enable-helm"
        return InputError(
            f"{self.path} must be rendered, but {cause}. Run `{command} > rendered.yaml` first "
            "and give that file, or leave the folder out with --exclude"
        )


def marker_in(folder: str) -> str:
    """Give the file that makes a folder one to render, if it has any. Kustomize comes first."""
    files = (os.path.join(folder, name) for name in reversed(MARKERS))
    return next(filter(os.path.isfile, files), "")


class _Sources:
    """The objects of a kustomization's files, before Kustomize changes them."""

    def __init__(self, files: Iterable[str]):
        self._found: dict[tuple[str, str], dict[str, Rendered]] = {}
        for file in filter(os.path.isfile, files):
            for each in reader.parse(reader.read(file), file):
                kind, name, namespace = _identity(each.value)
                namesakes = self._found.setdefault((kind, name), {})
                namesakes[namespace if namespace not in namesakes else file] = Rendered(
                    None, file, each
                )

    def of(self, value: Any, affixes: Sequence[tuple[Any, Any]]) -> Rendered | None:
        kind, name, namespace = _identity(value)
        for prefix, suffix in affixes:
            if (kind, name) not in self._found:
                name = name.removeprefix(str(prefix or "")).removesuffix(str(suffix or ""))
        namesakes = self._found.get((kind, name), {})
        found = (
            namesakes.get(namespace) if len(namesakes) > 1 else next(iter(namesakes.values()), None)
        )
        if found is None:
            return None
        written = found.written
        if dig(written.value, "spec") != dig(value, "spec"):  # a patch may have moved the entries
            written = Document(None, written.line, {})
        return Rendered(value, found.file, written)


def _identity(value: Any) -> tuple[str, str, str]:
    name, namespace = (str(dig(value, "metadata", key) or "") for key in ("name", "namespace"))
    return str(dig(value, "kind")), name, namespace


def _paths_in(value: Any) -> Iterator[str]:
    """Find the files of patches and generators. A generator's may be given as KEY=FILE."""
    if isinstance(value, list):
        for each in value:
            yield from _paths_in(each)
    elif isinstance(value, dict):
        for key, each in value.items():
            if str(key).lower() in _PATHS:
                yield from (re.sub(r"^[\w.-]+=", "", text) for text in _texts(each))
            yield from _paths_in(each)


def _texts(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str) and "\0" not in each]


def _beside(folder: str, name: str) -> str:
    return os.path.normpath(os.path.join(folder, name))
