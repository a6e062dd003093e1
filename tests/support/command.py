"""The installed command, in a process of its own and with no display."""

import json
import os
import subprocess
import sys


def okeditor(*arguments, python=(), **variables):
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name} | variables
    command = [sys.executable, *python, "-m", "okeditor", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)


def as_json(*arguments):
    return json.loads(okeditor(*arguments, "--json").stdout)
