"""Our definition of the Package kind."""

import os


def crd_text() -> str:
    """Read the CustomResourceDefinition, which is YAML."""
    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), "crd.yaml")
    with open(path, encoding="utf-8") as file:
        return file.read()
