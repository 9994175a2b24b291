"""One row of the table, and the interpreter that every figure is measured with."""

import compileall
import sysconfig
import venv
from pathlib import Path

from tests.builders import ROOT


class MissingProgramError(Exception):
    pass


def within(
    work: str, ours: float, baseline: str, theirs: float, target: float | None, unit: str = "s"
) -> str:
    ratio = ours / theirs
    verdict = (
        "" if target is None else f"within {target:g}x: {'met' if ratio <= target else 'missed'}"
    )
    return (
        f"| {work} | {_figure(ours, unit)} | {baseline}: {_figure(theirs, unit)} "
        f"| {ratio:.2f}x | {verdict} |"
    )


def faster(work: str, ours: float, baseline: str, theirs: float, target: float | None) -> str:
    ratio = theirs / ours
    verdict = f"{target:g}x: {'met' if ratio >= target else 'missed'}" if target else ""
    return (
        f"| {work} | {_figure(ours, 's')} | {baseline}: {_figure(theirs, 's')} "
        f"| {ratio:.1f}x faster | {verdict} |"
    )


def at_most(work: str, ours: float, baseline: str, theirs: float, limit: float, unit: str) -> str:
    verdict = f"{_figure(limit, unit)}: {'met' if ours <= limit else 'missed'}"
    return within(work, ours, baseline, theirs, None, unit).removesuffix(" |") + f"{verdict} |"


def clean_python(folder: Path) -> Path:
    """Make an environment without the development environment's start-up files.

    They would slow the bare interpreter, and flatter the ratios. The library is compiled, as in the
    image, since a hook may be unable to keep its own bytecode.
    """
    compileall.compile_dir(ROOT / "lib", quiet=1)
    venv.create(folder / "venv", symlinks=True)
    [site] = (folder / "venv/lib").glob("python*/site-packages")
    (site / "meshhooks.pth").write_text(f"{ROOT / 'lib'}\n{sysconfig.get_path('purelib')}\n")
    return folder / "venv/bin/python3"


def _figure(value: float, unit: str) -> str:
    if unit == "s":
        return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s"
    return f"{value:.{2 if unit == 'cores' else 0}f} {unit}"
