"""Help with a binding's jq filter."""

import json
import os
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

# For `Binding.excluding`, to see only the pods that have not ended.
UNFINISHED = (("status.phase", "Succeeded"), ("status.phase", "Failed"))
# The fields that a filter reads. Each key leads to further keys, to a `Named`, or to a word below.
Reads = dict[str, Any]
WHOLE = "whole"
COPIED = "copied"  # text, or a map of texts, which the filter passes on and never looks into


class Named(NamedTuple):
    """A list, of which the filter reads only the objects that have one of these names."""

    names: Sequence[str]
    reads: Reads


def pod_metadata(*annotations: str) -> Reads:
    """Say what the prelude reads of a pod's metadata, for a filter that reads these annotations."""
    copied = ("uid", "namespace", "name", "labels", "deletionTimestamp")
    owner = dict.fromkeys(("apiVersion", "kind", "controller"), WHOLE)
    return dict.fromkeys(copied, COPIED) | {
        "ownerReferences": owner | {"name": COPIED, "uid": COPIED},
        "annotations": dict.fromkeys(annotations, WHOLE),
    }


def read(beside: str, name: str, **constants: object) -> str:
    """The filter in the file `name`, with each constant defined as a jq function."""
    definitions = "".join(f"def {key}: {json.dumps(value)};\n" for key, value in constants.items())
    return definitions + _contents(beside, name)


@cache
def _contents(beside: str, name: str) -> str:
    with open(os.path.join(os.path.dirname(beside), name), encoding="utf-8") as file:
        return file.read()
