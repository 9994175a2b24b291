"""The `meshhooks` command, as a user runs it."""

import json
import os
import pty
import subprocess
from contextlib import contextmanager


def meshhooks(*arguments, program="meshhooks", **options):
    command = [program, *map(str, arguments)]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=180, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def plan(*arguments):
    return json.loads(meshhooks("plan", "-o", "json", *arguments).stdout)


@contextmanager
def at_the_prompt(*arguments, answer):
    """Runs the body while `apply` waits for its answer on a terminal."""
    keyboard, terminal = pty.openpty()
    with subprocess.Popen(
        ["meshhooks", *map(str, arguments)], stdin=terminal, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert any("[y/N]" in line for line in process.stdout)
            yield process
            os.write(keyboard, f"{answer}\n".encode())
            process.communicate(timeout=90)
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
