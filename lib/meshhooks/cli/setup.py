"""The settings that a command works with, and where they came from."""

import os
from typing import Any, NamedTuple

from meshhooks.cli import releases
from meshhooks.cli.live import Cluster
from meshhooks.cli.releases import Release
from meshhooks.cli.terminal import warn
from meshhooks.cluster.api import ApiError
from meshhooks.documents import reader
from meshhooks.engine import settings
from meshhooks.errors import InputError
from meshhooks.previews.hooks import HOOKS
from meshhooks.protocol.objects import Json, dig

# The top level of the chart's values, which shares no key with that of the settings.
CHART_KEYS = {
    *("settings", "image", "crds", "rbac", "resources", "patcher", "metrics", "networkPolicy"),
    *("podLabels", "podAnnotations", "priorityClassName", "nodeSelector", "tolerations"),
    *("affinity", "global"),
}


class Setup(NamedTuple):
    given: Json
    origin: str  # follows "Settings:"
    release: Release | None = None


def local(path: str | None) -> Setup | None:
    """Read the file that `--config` or else the variable names, if either does."""
    if path:
        return _of_file(path, path)
    if path := os.environ.get(settings.VARIABLE):
        return _of_file(path, f"{path} (${settings.VARIABLE})")
    return None


def defaults(why: str = "") -> Setup:
    return Setup({}, f"the defaults, since {why}" if why else "the defaults")


def of_release(cluster: Cluster, wanted: str) -> Setup:
    """Take the settings of the release that `--release` names."""
    return _of_release(cluster, releases.named(cluster.api, wanted))


def of_cluster(cluster: Cluster) -> Setup:
    """Take the settings of the one release that is installed, or else the defaults."""
    try:
        installed = releases.find(cluster.api)
        running = [release for release in installed if release.wanted] or installed
        if len(running) > 1:
            fix = "choose one with --release, or give --config"
            raise InputError(f"there are several releases, {releases.listed(running)}; {fix}")
        return _of_release(cluster, running[0]) if running else defaults("no release is installed")
    except ApiError as error:
        if error.status != 403:
            raise
        warn(f"the default settings are used, and a release may have others: {error}")
        return defaults("those of a release may not be read")


def _of_release(cluster: Cluster, release: Release) -> Setup:
    given = _usable(release.read_settings(cluster.api))
    return Setup(given, f"from the release {release.path}", release)


def _of_file(path: str, shown: str) -> Setup:
    document, text = settings.document(reader.read(path), path)
    if not _is_values_file(document):
        return Setup(_usable(settings.checked(document, path, text)), f"from {shown}")
    given = settings.checked(document.get("settings") or {}, path, text, ("settings",))
    if not dig(given, "packages", "domain"):  # the chart's own rule
        if dig(given, "packages", "enabled"):
            raise InputError(f"{path}: settings.packages.enabled needs settings.packages.domain")
        given = settings.merged(given, {"packages": {"enabled": False}})
    return Setup(_usable(given), f"from the chart's values in {shown}")


def _is_values_file(document: Any) -> bool:
    if not isinstance(document, dict) or not document.keys() & CHART_KEYS:
        return False
    return not document.keys() & settings.schema()["properties"].keys()


def _usable(given: Json) -> Json:
    """What the schema cannot check shows when the bindings are made."""
    for hook in HOOKS.values():
        hook.bindings(settings.section(given, hook.section))
    return given
