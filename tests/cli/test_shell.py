import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from support.command import okeditor

# compopt works only while readline completes, so here it reports that the shell was told to list files.
ASK_BASH = """
compopt() { echo "<$2>"; }
eval "$(okeditor completion bash)"
read -r _ _ _ _ completer _ <<< "$(complete -p okeditor)"
COMP_WORDS=(okeditor "$@") COMP_CWORD=$#
$completer okeditor
echo "${COMPREPLY[@]}"
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs bash 4.4")
@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["c"], ["capture", "check", "completion", "convert"]),
        (["./to"], ["<default>"]),
        (["check", "a.glb", ""], ["<default>"]),
        (["render", "a.glb", "--mode", "e"], ["exact", "errors", "emission"]),
        (["a.glb", "--eng"], ["--engine"]),
        (["check", "--engine", "godot,t"], ["godot,threejs"]),
    ],
)
def test_bash_completes(words, offered):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", ASK_BASH, "bash", *words], capture_output=True, text=True, env=environment)
    assert done.stdout.split() == offered, done.stderr


def test_version():
    assert okeditor("--version").stdout.split()[-1] == version("okeditor")
