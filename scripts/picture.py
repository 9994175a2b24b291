"""The picture of a check in CI: the real output of one command, as an SVG."""

import io
import os
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

_COMMAND = "plan after --base before --config values.yaml --now 2026-03-02T10:00:00Z"
_EXAMPLE = Path(__file__).parent.parent / "examples/change"
# The library's own frame loads a font from the web.
_FRAME = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg"
xml:space="preserve">
<style>
.{unique_id}-matrix {{ font: {char_height}px monospace; white-space: pre; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


def svg() -> str:
    program = [sys.executable, "-c", "from meshhooks.cli.main import main; main()"]
    env = {"FORCE_COLOR": "1", "TERM": "xterm", "PATH": os.environ["PATH"]}
    output = subprocess.check_output([*program, *_COMMAND.split()], cwd=_EXAMPLE, env=env)
    console = Console(file=io.StringIO(), record=True, width=110)
    console.print(Text(f"$ meshhooks {_COMMAND}"))
    console.print(Text.from_ansi(output.decode().rstrip()))
    return console.export_svg(title="", code_format=_FRAME, unique_id="plan")
