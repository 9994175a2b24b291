"""`meshhooks new`: a small repository for a hook of one's own."""

import keyword
import re
from argparse import Namespace
from importlib.metadata import version
from pathlib import Path

from meshhooks.cli.output.terminal import say
from meshhooks.errors import InputError
from meshhooks.previews.hooks import HOOKS

_TEMPLATES = Path(__file__).parent.with_name("templates")


def run(args: Namespace) -> int:
    name = args.name
    hook = name.replace("-", "_")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", hook) or hook.endswith("_"):
        raise InputError(f"{name!r} must be a short name in lower case, such as clear_evicted")
    if hook in HOOKS or keyword.iskeyword(hook):
        raise InputError(f"the name {name} is taken; choose another")
    folder = Path(name)
    if folder.exists():
        raise InputError(f"{folder} exists; choose another name, or delete it first")
    words = {"HOOK_NAME": hook, "IMAGE_NAME": hook.replace("_", "-")}
    words["MESHHOOKS_VERSION"] = version("meshhooks")

    def filled(text: str) -> str:
        return re.sub("|".join(words), lambda found: words[found[0]], text)

    try:
        for template in sorted(_TEMPLATES.rglob("*.in")):
            file = folder / filled(str(template.relative_to(_TEMPLATES))).removesuffix(".in")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(filled(template.read_text(encoding="utf-8")), encoding="utf-8")
            say(f"Wrote {file}")
        (folder / f"hooks/{hook}.py").chmod(0o755)  # or the runtime would skip it
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    say(f"Next, follow {folder / 'README.md'}.")
    return 0
