"""Runs the scripts of the shared folder on the binary."""

import os
import subprocess
import sys

from harness import SHARED


def tool(name, *arguments):
    command = [sys.executable, SHARED / "tools" / name, os.environ["UNBRAID_BINARY"], *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
