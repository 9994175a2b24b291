"""Settings as the hooks get them."""

from meshhooks.engine import settings
from meshhooks.previews.hooks import HOOKS

BY_SECTION = {hook.section: hook for hook in HOOKS.values()}


def parse_settings(data, name):
    document, text = settings.document(data, name)
    return settings.checked(document, name, HOOKS.values(), text)


def section_of(raw_settings, name):
    return BY_SECTION[name].settings(raw_settings)
