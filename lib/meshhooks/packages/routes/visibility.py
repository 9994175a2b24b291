"""Istio's `exportTo`: which namespaces can see an object."""

from collections.abc import Sequence


def export_to(home: str, namespaces: Sequence[str]) -> list[str]:
    """Write a list for an object in `home`. istiod refuses one that names a namespace twice."""
    if "*" in namespaces:
        return ["*"]
    return list(dict.fromkeys("." if name == home else name for name in namespaces))


def is_visible(home: str, exported_to: Sequence[str], viewer: str) -> bool:
    """Say whether the namespace `viewer` can see an object in `home`."""
    if not exported_to or "*" in exported_to:
        return True
    return viewer in exported_to or ("." in exported_to and viewer == home)
