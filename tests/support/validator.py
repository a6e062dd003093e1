"""The Khronos glTF validator, kept running between files."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[1] / "tools"


class Validator:
    def __enter__(self):
        if not shutil.which("node") or not (TOOLS / "node_modules").is_dir():
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Node.js and 'npm install' in tests/tools")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen(["node", TOOLS / "validate.js"], text=True, **pipes)
        return self

    def __exit__(self, *error):
        self._process.communicate()

    def errors(self, path):
        print(path, file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def new_errors(self, path, original=None):
        known = {error["code"] for error in self.errors(original)} if original else set()
        return [error for error in self.errors(path) if error["code"] not in known]
