"""Inputs for the property tests."""

import copy

from hypothesis import strategies as st

from tests.builders import entry, prefix
from tests.package_cases import EVERY_KEY, NO_BACKEND

# Few values, chosen to collide.
_HOSTS = st.sampled_from(
    ["app", "App", "app1", "app2", "1", ".", "*", "*.app", "root-domain", "x" * 60 + "1"]
)
_DESCRIPTIONS = (
    st.none() | st.sampled_from(["api v1", "api v2", "1", "é", "y" * 300]) | st.text(max_size=8)
)
_RULES = st.sampled_from(
    [None, prefix("/"), prefix("/a"), EVERY_KEY, {"redirect": {"uri": "/b", "port": 443}}]
)
ENTRIES = st.one_of(
    st.builds(
        entry,
        _HOSTS,
        gateway=st.sampled_from([None, "admin", "1"]),
        description=_DESCRIPTIONS,
        advancedHTTP=_RULES,
    ),
    st.builds(
        entry,
        _HOSTS,
        gateway=st.sampled_from(["tenant", "passthrough"]),
        port=st.integers(1, 65535),
    ),
    st.builds(
        lambda host: entry(host, **NO_BACKEND, advancedHTTP={"directResponse": {"status": 403}}),
        _HOSTS,
    ),
)
EXPOSE = st.lists(ENTRIES, max_size=5)

_ATOMS = st.sampled_from(
    [None, True, False, 0, -1, 7, 1.5, "", "x", "true", "{", "[1]", "é\n\0", "-a=:1", "\U0001f600"]
)
JUNK = st.recursive(
    _ATOMS,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["name", "kind", "a"]), inner, max_size=2)
    ),
    max_leaves=4,
)


def paths(value, path=()):
    children = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    return [each for key, child in children for each in ((*path, key), *paths(child, (*path, key)))]


def replaced(item, path, value):
    item = parent = copy.deepcopy(item)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return item


@st.composite
def mangled(draw, item):
    """With junk anywhere but in what names the object."""
    fixed = {
        ("apiVersion",),
        ("kind",),
        ("metadata",),
        ("metadata", "name"),
        ("metadata", "namespace"),
    }
    for _ in range(draw(st.integers(1, 3))):
        item = replaced(
            item,
            draw(st.sampled_from([path for path in paths(item) if path not in fixed])),
            draw(JUNK),
        )
    return item
