"""A copy of stop_sidecars as a user would make it: outside the package, under another name."""

import shutil

from tests.builders import ROOT

NAME, PACKAGE = "end_helpers", "helpers"


def renamed(text):
    return text.replace("meshhooks.sidecars", PACKAGE).replace("stop_sidecars", NAME)


def copy_stop_sidecars(folder):
    """Fill a folder for `--hooks-dir`. The copy's settings stand under `hooks`, as any user's."""
    source, ignored = ROOT / "lib/meshhooks/sidecars", shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(source, folder / "lib" / PACKAGE, ignore=ignored)
    for file in copy.glob("*.py"):
        file.write_text(renamed(file.read_text()).replace('section="sidecars",', ""))
    script = folder / f"{NAME}.py"
    script.write_text(
        '#!/usr/bin/env python3\n"""A hook for meshhooks."""\nimport os, sys\n'
        'sys.path.append(os.path.join(os.path.dirname(__file__), "lib"))\n'
        f"from {PACKAGE} import HOOK\nHOOK.main()\n"
    )
    script.chmod(0o755)
    return folder
