"""A differential test: bash runs generated scripts before admission, after admission, and with the hook."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.admission.pods import get_command_words, get_main_container
from tests.inprocess.local_pod import LocalPod

SCRIPT_COUNT = int(os.environ.get("RANKWIRE_SCRIPT_COUNT", "60"))
FLAGS = "--nnodes=2 --node_rank=1 --rdzv_endpoint=a-0.a:23456"
SHELL_STUB = '#!/bin/sh\necho "$*" >>calls\n'
PYTHON_STUB = '#!/usr/bin/env python3\nimport sys\nwith open("calls", "a") as f: print(*sys.argv[1:], file=f)\n'

# In each template, `%` is the launcher's command.
VISIBLE_CALLS = (
    "%",
    "% 2>&1 | tee log",
    "A=1 % >log",
    "true && % || true",
    "if true; then\n  %\nfi",
    "for n in 1; do %; done",
    "case a in a) %;; esac",
    "(%) & wait",
    "output=`%`",
    "train() {\n  %\n}\ntrain",
    "env A=1 nice -n 1 timeout 60 % # comment",
    "echo a | cat | %",
)
HIDDEN_CALLS = ("eval '%'", "CMD='%'\n$CMD", "bash -c '%'", "bash <<EOF\n%\nEOF", "echo | xargs %")
NON_CALLS = (
    "echo a | sort | grep a",
    "echo a | sort | head -1 # %",
    "echo a | sort | cat >log",
    "echo ==",
    "echo == setup ==",
    "echo =~",
    "# %",
    "echo '%'",
    'echo "a\n%\nb"',
    "echo a \\\n  %",
    "cat <<EOF\n%\nEOF",
    "cat <<EOF\n  EOF\n%\nEOF",
    "cat <<'EOF'\nEOF \n%\nEOF",
    "cat <<-EOF\n\t%\n\tEOF",
    "export A=1",
    "echo 训练",
    "",
)


def generate_script(seed):
    """Return a script, and the arguments of the calls that admission must find."""
    rng = random.Random(seed)
    lines = []
    visible_names = []
    for index in range(rng.randint(2, 7)):
        [templates] = rng.choices([VISIBLE_CALLS, HIDDEN_CALLS, NON_CALLS], weights=[3, 1, 5])
        lines.append(rng.choice(templates).replace("%", f"tune run r{index}"))
        if templates is VISIBLE_CALLS:
            visible_names.append(f"r{index}")
    return "\n".join(lines), visible_names


def run_command(directory, command, *, stub=SHELL_STUB, env=None):
    """Run `command` with `stub` as `tune`, and return its output and the arguments of each call."""
    (directory / "tune").write_text(stub)
    (directory / "tune").chmod(0o755)
    (directory / "calls").write_text("")
    env = env or {"PATH": os.defpath}
    env = env | {"PATH": f"{directory}:{env['PATH']}"}
    result = subprocess.run(command, cwd=directory, env=env, capture_output=True, text=True, timeout=120)
    return result.stdout + result.stderr, (directory / "calls").read_text().splitlines()


def add_flags(call):
    return call.replace("run ", f"run {FLAGS} ")


@pytest.mark.parametrize("seed", range(SCRIPT_COUNT))
def test_admission_adds_flags_to_visible_calls_and_changes_nothing_else(tmp_path, seed):
    script, visible_names = generate_script(seed)
    command = ["bash", "-c", script]
    expected_output, original_calls = run_command(tmp_path, command)
    output, calls = run_command(tmp_path, get_command_words(get_main_container(command)))
    assert output == expected_output, script
    assert calls == [add_flags(call) if call.split()[1] in visible_names else call for call in original_calls], script


@pytest.mark.parametrize("seed", range(SCRIPT_COUNT // 4))
def test_every_call_gets_flags_once_with_hook(tmp_path, seed):
    script, _ = generate_script(seed)
    command = ["bash", "-c", script]
    expected_output, original_calls = run_command(tmp_path, command)
    pod = LocalPod(tmp_path, Path(sys.executable), command)
    output, calls = run_command(tmp_path, pod.command, stub=PYTHON_STUB, env=pod.env)
    assert output == expected_output, script
    assert calls == [add_flags(call) for call in original_calls], script


def test_function_with_launcher_name_gets_no_flags(tmp_path):
    command = ["bash", "-c", 'tune() { echo "$*"; command tune run inner; }\ntune run outer']
    output, calls = run_command(tmp_path, get_command_words(get_main_container(command)))
    assert output == "run outer\n"
    assert calls == [f"run {FLAGS} inner"]


@pytest.mark.parametrize("script", ['exec "$@"', 'set -e\ncd . && "$@"\n'])
def test_launcher_in_forwarded_arguments_gets_flags(tmp_path, script):
    container = get_main_container(["sh", "-c", script, "sh", "tune", "run", "r"])
    _, calls = run_command(tmp_path, get_command_words(container))
    assert calls == [f"run {FLAGS} r"]


def test_arguments_are_unchanged_when_script_reads_them():
    command = ["sh", "-c", 'echo "$3"; exec "$@"', "sh", "tune", "run", "r"]
    assert get_command_words(get_main_container(command)) == command
