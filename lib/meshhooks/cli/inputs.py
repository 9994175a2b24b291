"""What the arguments say to read: the settings, the files and the cluster."""

import filecmp
import os
import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path

from meshhooks.cli import releases
from meshhooks.cli.live import Cluster
from meshhooks.cli.output import terminal
from meshhooks.cli.settings import Loader, Setup
from meshhooks.previews import hooks, manifests
from meshhooks.previews.manifests import Manifests, Notice
from meshhooks.previews.sources import Files, Source
from meshhooks.sdk.hook import Hook


def _warn(notice: Notice) -> None:
    terminal.warn(notice.message)


class Inputs:
    def __init__(self, args: Namespace, notify: Callable[[Notice], None] = _warn):
        self.args, self.notify = args, notify
        self.is_live = getattr(args, "live", False) or not getattr(args, "files", ())
        named = [args.namespace] if isinstance(args.namespace, str) else args.namespace or []
        self._named = tuple(dict.fromkeys(filter(None, named)))
        for flag in ("context", "kubeconfig"):
            if getattr(args, flag) and not (self.is_live or args.release):
                fix = "Add --live to lay them over it" if "live" in args else "Leave one out"
                notify(Notice(f"--{flag} is ignored: with files, no cluster is read. {fix}."))

    @cached_property
    def cluster(self) -> Cluster:
        return Cluster(self.args.kubeconfig, self.args.context)

    @cached_property
    def own_hooks(self) -> dict[Hook, Path]:
        return own_hooks(self.args.hooks_dir, self.notify)

    @cached_property
    def loader(self) -> Loader:
        return Loader(self.own_hooks)

    def named_setup(self) -> Setup | None:
        """Return the settings that a flag or the variable names, if any does."""
        if wanted := self.args.release:
            return self.loader.of_release(self.cluster, releases.named(self.cluster.api, wanted))
        return self.loader.local(self.args.config)

    def setup(self) -> Setup:
        """Return those, or else the settings of the cluster that is read."""
        chosen = self.named_setup()
        if chosen is None and self.is_live:
            chosen = self.loader.of_cluster(self.cluster)
        chosen = chosen or self.loader.defaults()
        for name in sorted(chosen.raw_settings.get("hooks", {}).keys() - chosen.hooks.keys()):
            fix = "Give its folder as --hooks-dir, or correct the name"
            self.notify(Notice(f"The settings name the hook {name}, which is left out. {fix}."))
        if chosen.release:
            self.cluster.pause_namespaces = (chosen.release.ref.namespace,)
        return chosen

    def read(self, paths: Sequence[str]) -> Manifests:
        """Read files, and pass on the warnings."""
        own = self.cluster.api.credentials.namespace if self.is_live else ""
        home = self._named[0] if self._named else own or "default"
        found = manifests.read(paths, home, self.args.exclude)
        for notice in found.notices:
            self.notify(notice)
        return found

    def is_unchanged(self, file: str) -> bool:
        """Say whether `--base` has a file of the change in the same place, and the same."""
        for path, base in product(self.args.files, self.args.base or ()):
            if file != path and not os.path.isdir(path):
                continue
            twin = os.path.normpath(os.path.join(base, os.path.relpath(file, path)))
            if os.path.isdir(twin):
                twin = os.path.join(twin, os.path.basename(file))
            # `../a/x` leads from the folder `b` back to the very file that `a` gave.
            are_two = os.path.abspath(twin) != os.path.abspath(file)
            are_files = os.path.isfile(file) and os.path.isfile(twin)
            if are_two and are_files and filecmp.cmp(file, twin, shallow=False):
                return True
        return False

    def source(self) -> Source:
        """Return the files, or else the cluster."""
        if self.is_live:
            return self.cluster
        return Files(self.files.objects, title(self.args.files))

    @cached_property
    def files(self) -> Manifests:
        """Those that the arguments name."""
        return self.read(self.args.files) if self.args.files else Manifests([], {}, [])

    def namespaces(self) -> tuple[str, ...]:
        """None means all. With no flag and no file it is the context's own, if that names one."""
        if self.args.all_namespaces:
            return ()
        if self._named or getattr(self.args, "files", ()):
            return self._named
        own = self.cluster.api.credentials.namespace
        return (own,) if own else ()

    def namespace(self) -> str:
        """The same, for a command that takes one. Empty means all."""
        return "".join(self.namespaces())


def own_hooks(folder: str | None, notify: Callable[[Notice], None] = _warn) -> dict[Hook, Path]:
    """Load the hooks of `--hooks-dir`."""
    found = hooks.in_folder(folder) if folder else {}
    if folder and not found:
        notify(Notice(f"{folder} has no hook of your own: no file there calls a Hook's main()."))
    for file in found.values():
        if not os.access(file, os.X_OK):
            notify(Notice(f"The runtime would skip {file}; run chmod +x on it.", str(file)))
        # Python reads a byte order mark and Windows line ends, but the kernel does not.
        if not re.match(rb"#![^\r\n]+\n", file.read_bytes()):
            fix = "begin it with #!/usr/bin/env python3, and save it with LF line ends and no BOM"
            notify(Notice(f"The runtime could not run {file}; {fix}.", str(file)))
    return found


def title(paths: Sequence[str]) -> str:
    """Name some files in a header."""
    return ", ".join(map(manifests.shown, paths)) if len(paths) <= 3 else f"{len(paths)} files"
