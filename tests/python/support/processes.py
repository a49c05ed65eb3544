"""Runs code in a Python of its own."""

import os
import subprocess
import sys
import textwrap


def run_python(code, **environment):
    inherited = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    command = [sys.executable, "-c", "import numpy as np, genhuber as gh\n" + textwrap.dedent(code)]
    done = subprocess.run(
        command, env=inherited | environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()
