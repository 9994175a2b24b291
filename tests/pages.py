"""The code blocks of the docs, so that tests can follow a page to the letter."""

import re
import shlex
from textwrap import dedent


def blocks(page, language):
    """The blocks of one language, less those that are named files."""
    pattern = rf"^( *```){re.escape(language)}\n(.*?)^\1"
    return [dedent(text) for _, text in re.findall(pattern, page.read_text(), re.M | re.S)]


def steps(page):
    """The commands of all the page's shell blocks, in order, each as its words."""
    return [shlex.split(line) for block in blocks(page, "sh") for line in block.splitlines()]


def file_in(page, name):
    """The YAML block that has this title."""
    [text] = blocks(page, f"yaml title={name}")
    return text
