import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def python():
    """Runs a script in a new interpreter, and returns what it printed."""

    def run(script):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
