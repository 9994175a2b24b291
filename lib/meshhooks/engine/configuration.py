"""One hook's settings, as its process finds them: the file, then a module's values."""

import os

from meshhooks.engine import settings
from meshhooks.engine.cache import RunCache
from meshhooks.engine.hook import Hook
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json, dig


class OwnSettingsError(InputError):
    """A fault that concerns this hook alone."""


def of_file(hook: Hook) -> Json:
    """Check the file that the variable names, less the sections of other hooks."""
    from meshhooks.documents import reader

    path = os.environ.get(settings.VARIABLE, "")
    given, text = settings.document(reader.read(path) if path else b"", path)
    settings.checked(settings.without_others(given, ()), path, text)
    try:
        return _checked(hook, given, path or "the settings", text)
    except InputError as error:
        raise OwnSettingsError(str(error)) from None


def of_run(hook: Hook, run_cache: RunCache, module: str) -> Json:
    """Load the file, then the module's values. Checking them costs ten runs, so it is cached."""
    from meshhooks.documents import reader

    path = os.environ.get(settings.VARIABLE, "")
    data = reader.read(path) if path else b""
    values = _module_values(module)
    raw: Json = {}
    if data or values:
        source = [data.decode("latin-1"), values]
        source_then, raw = run_cache.get("settings") or (None, {})
        if source_then != source:
            raw = settings.merged(of_file(hook), _checked(hook, values, f"the values of {module}"))
            run_cache.put("settings", [source, raw])
    # A default in the module's own values would win over the file.
    if module and dig(raw, "packages", "enabled") is None:
        return settings.merged(raw, {"packages": {"enabled": False}})
    return raw


def _checked(hook: Hook, given: object, name: str, text: str = "") -> Json:
    if not given and not text and not hook.schema:
        return {}
    schemas = None if hook.is_built_in else {hook.name: hook.schema}
    return settings.checked(settings.without_others(given, hook.path), name, text, schemas=schemas)


def _module_values(module: str) -> Json:
    from meshhooks.documents import reader

    if not module or not (path := os.environ.get("VALUES_PATH")):
        return {}
    documents = reader.parse(reader.read(path), path)
    if not documents or not isinstance(documents[0].value, dict):
        return {}
    values: Json = documents[0].value.get(module) or {}
    return values
