"""The code blocks of the docs, so that tests can follow a page to the letter."""

import re
import shlex
from textwrap import dedent

import yaml

from meshhooks.sdk.settings import merged
from tests.builders import ROOT

GUIDES = sorted([*ROOT.glob("docs/start/*.md"), *ROOT.glob("docs/tasks/*.md")])


def blocks(page, language):
    """The blocks of one language, less those that are named files."""
    pattern = rf"^( *```){re.escape(language)}\n(.*?)^\1"
    return [dedent(text) for _, text in re.findall(pattern, page.read_text(), re.M | re.S)]


def steps(page):
    """The commands of all the page's shell blocks, in order, each as its words."""
    text = "".join(blocks(page, "sh")).replace("\\\n", "")
    return [shlex.split(line.removesuffix("&&"), comments=True) for line in text.splitlines()]


def commands(page, start):
    """The commands that start with these words: in the shell blocks, and then in the sentences."""
    words = start.split()
    inline = re.findall(rf"`({re.escape(start)}\b[^`]*)`", page.read_text())
    return [
        each for each in (*steps(page), *map(shlex.split, inline)) if each[: len(words)] == words
    ]


def file_in(page, name):
    """The YAML block that has this title."""
    [text] = blocks(page, f"yaml title={name}")
    return text


def values_after(page):
    """The chart's values of a reader who has installed it, and added this page's settings."""
    values = {}
    for start in ("install.md", "first-app.md"):
        values = merged(values, yaml.safe_load(file_in(ROOT / "docs/start" / start, "values.yaml")))
    del values["settings"]["dryRun"]
    for block in map(yaml.safe_load, blocks(page, "yaml")):
        if not block.keys() & {"metadata", "meshConfig"}:
            values = merged(values, {"settings": block})
    return values
