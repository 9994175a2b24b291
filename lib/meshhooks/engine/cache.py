"""The run cache: what one run leaves for the next, in the runtime's own temporary folder.

Without it a run checks the settings again, logs its findings again, and tries at once what was
held. What must survive a restart is stored on the objects.
"""

import json
import os
import stat
from contextlib import suppress
from typing import Any


class RunCache:
    def __init__(self, hook: str = ""):
        """With no name nothing is kept, so that an offline run depends on its input alone."""
        folder = os.path.dirname(os.environ.get("KUBERNETES_PATCH_PATH", ""))
        self._path = os.path.join(folder, f".meshhooks-{hook}.json") if folder and hook else ""
        self._before = self._read()
        self._after = dict(self._before)

    def get(self, key: str) -> Any:
        """Return what the last run left under `key`, or None."""
        return self._before.get(key)

    def put(self, key: str, value: Any) -> None:
        """Leave a JSON value for the next run."""
        self._after[key] = value

    def save(self) -> None:
        """End the run, and write the file if anything changed. A failure only costs the cache."""
        if self._after == self._before:
            return
        text = json.dumps(self._after)
        if not self._path:  # a simulated runtime keeps this very object for its next run
            self._before = json.loads(text)
        else:
            with suppress(OSError):
                draft = f"{self._path}.{os.getpid()}"
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                    file.write(text)
                os.replace(draft, self._path)

    def _read(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError):
            found = os.lstat(self._path)
            if (
                stat.S_ISREG(found.st_mode) and found.st_uid == os.getuid()
            ):  # the folder may be shared
                with open(self._path, "rb") as file:
                    return dict(json.load(file))
        return {}
