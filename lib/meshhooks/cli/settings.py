"""The settings that a command works with, and where they came from."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from meshhooks import documents
from meshhooks.cli import releases
from meshhooks.cli.live import Cluster
from meshhooks.cli.output.terminal import warn
from meshhooks.cli.releases import Release
from meshhooks.cluster.api import ApiError
from meshhooks.documents import reader
from meshhooks.engine import rights, settings
from meshhooks.errors import InputError
from meshhooks.previews import hooks
from meshhooks.protocol.objects import Json, dig
from meshhooks.sdk.hook import Hook
from meshhooks.sdk.settings import merged

# The top level of the chart's values, which shares no key with that of the settings.
CHART_KEYS = {
    *("settings", "image", "crds", "rbac", "resources", "patcher", "metrics", "networkPolicy"),
    *("podLabels", "podAnnotations", "priorityClassName", "nodeSelector", "tolerations"),
    *("affinity", "global", "fullnameOverride", "commonLabels", "serviceAccount", "logLevel"),
    *("podSecurityContext", "securityContext", "extraEnv", "extraVolumes", "extraVolumeMounts"),
}


class Setup(NamedTuple):
    raw_settings: Json
    origin: str  # follows "Settings:"
    hooks: Mapping[str, Hook]  # all that the command knows, on or off
    release: Release | None = None

    def chosen(self, names: Sequence[str] | None = None) -> list[Hook]:
        """Return the hooks that were named, or else all that are switched on."""
        return hooks.chosen(names, self.raw_settings, self.hooks)


class Loader:
    """Finds the settings, and checks them against the hooks that the command knows."""

    def __init__(self, own_hooks: Collection[Hook] = ()):
        self._has_own = bool(own_hooks)
        self._hooks = hooks.HOOKS | {hook.name: hook for hook in own_hooks}

    def local(self, path: str | None) -> Setup | None:
        """Read the file that `--config` or else the variable names, if either does."""
        if path:
            return self._of_file(path, path)
        if path := os.environ.get(settings.VARIABLE):
            return self._of_file(path, f"{path} (${settings.VARIABLE})")
        return None

    def defaults(self, why: str = "") -> Setup:
        raw_settings = self._checked({}, "the settings") if self._has_own else {}
        return self._setup(raw_settings, f"the defaults, since {why}" if why else "the defaults")

    def of_release(self, cluster: Cluster, release: Release) -> Setup:
        """Take the settings of a release."""
        name = str(release.settings)
        document, text = settings.document(release.settings_file(cluster.api), name)
        raw_settings = self._checked(document, name, text)
        return self._setup(raw_settings, f"from the release {release.path}")._replace(
            release=release
        )

    def of_cluster(self, cluster: Cluster) -> Setup:
        """Take the settings of the one release that is installed, or else the defaults."""
        try:
            installed = releases.find(cluster.api)
            running = [release for release in installed if release.wanted] or installed
            if len(running) > 1:
                fix = "choose one with --release, or give --config"
                raise InputError(f"there are several releases, {releases.listed(running)}; {fix}")
            if running:
                return self.of_release(cluster, running[0])
        except ApiError as error:
            if error.status != 403:
                raise
            warn(f"the default settings are used, and a release may have others: {error}")
            return self.defaults("those of a release may not be read")
        return self.defaults("no release is installed")

    def _of_file(self, path: str, shown: str) -> Setup:
        document, text = settings.document(reader.read(path), path)
        if not _is_values_file(document):
            return self._setup(self._checked(document, path, text), f"from {shown}")
        _check_chart_keys(document, path, text)
        raw_settings = self._checked(document.get("settings") or {}, path, text, "settings")
        for hook in self._hooks.values():  # the chart's own rule
            if hook.needs_setting and not dig(raw_settings, *hook.path, hook.needs_setting):
                if dig(raw_settings, *hook.path, "enabled"):
                    switch = f"settings.{hooks.switch_of(hook)}"
                    raise InputError(f"{path}: {switch} needs a {hook.needs_setting} beside it")
                raw_settings = merged(raw_settings, settings.nested(hook.path, {"enabled": False}))
        return self._setup(raw_settings, f"from the chart's values in {shown}")

    def _checked(self, document: Any, name: str, text: str = "", *under: str) -> Json:
        return settings.checked(document, name, self._hooks.values(), text, under)

    def _setup(self, raw_settings: Json, origin: str) -> Setup:
        """What the schema cannot check shows when the bindings are made."""
        for hook in self._hooks.values():
            for binding in hook.bindings(hook.settings(raw_settings)):
                rights.check(binding)
        return Setup(raw_settings, origin, self._hooks)


def _is_values_file(document: Any) -> bool:
    if not isinstance(document, dict) or not document.keys() & CHART_KEYS:
        return False
    return "settings" in document or not document.keys() & settings.schema(())["properties"].keys()


def _check_chart_keys(values: Json, path: str, text: str) -> None:
    """Refuse what Helm would. Settings under a wrong key would leave the defaults in force."""
    from meshhooks.documents.yaml_values import line_of

    schema = {"properties": {key: {} for key in sorted(CHART_KEYS)}, "additionalProperties": False}
    # The heading that `helm get values` prints reads as a key with no value.
    given = {key: value for key, value in values.items() if value is not None}
    for problem in documents.validator(schema)(given):
        if problem.path[0] in settings.schema(())["properties"]:
            problem = problem._replace(cause="belongs under `settings` in the chart's values")
        raise InputError(f"{path}: line {line_of(text, problem.path)}: {problem}")
