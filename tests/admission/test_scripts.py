"""Launchers in shell scripts. A real shell runs each script, with a stub launcher that records its arguments."""

import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rankwire.plugins.config import CommandLine
from rankwire.plugins.launch.commands import parse_command
from tests.admission.pods import build_env, get_command_words, get_main_container, get_warnings
from tests.support.api import get_env

FLAGS = "--nnodes=2 --node_rank=1 --rdzv_endpoint=a-0.a:23456"


@pytest.fixture
def run_container(tmp_path):
    """Return a function that runs a container's command and returns the arguments of each `tune` call."""
    (tmp_path / "tune").write_text('#!/bin/sh\necho "$@" >>calls.log\n')
    (tmp_path / "tune").chmod(0o755)

    def run_command(container):
        variables = {name: value for name, value in get_env(container).items() if isinstance(value, str)}
        path = {"PATH": f"{tmp_path}:{os.defpath}"}
        subprocess.run(
            get_command_words(container), cwd=tmp_path, env=variables | path, check=True, capture_output=True
        )
        return (tmp_path / "calls.log").read_text().splitlines()

    return run_command


@pytest.mark.parametrize(
    "script",
    [
        "tune run @r",
        "# tune run x\nset -eu\necho tune run y\nA=1 exec tune run @r # tune run z\n",
        "cd . && tune \\\n  run @\\\n  r 2>&1 | tee log",
        "if [ $(RANK) = 1 ]; then\n  time ./tune run @r\nfi",
        'train() { "$PWD/tune" \'run\' @"$@"; }\ntrain r',
        "cat >notes <<EOF\ntune run x $PWD\nEOF\n(tune run @r) & wait",
        "echo 训练 é; out=$$(tune run @r); echo $${out} $$$$",
        "for n in r; do case $n in r) tune run @$n;; esac; done",
        'args=(r); [[ -n ${args[0]} ]] && tune run @"${args[@]:0:1}"',
    ],
)
def test_script_gains_only_launcher_flags(run_container, script):
    script = script.replace('"$@"', '"$*"').replace("[@]", "[*]")
    container = get_main_container(["bash", "-euo", "pipefail", "-c", script.replace("@", "")])
    assert container["command"][-1] == script.replace("@", f"{FLAGS} ")
    assert run_container(container) == [f"run {FLAGS} r"]


def test_every_launcher_in_script_gets_flags(run_container):
    container = get_main_container(["sh", "-ec", "tune run a; tune run b"])
    assert run_container(container) == [f"run {FLAGS} a", f"run {FLAGS} b"]


def test_user_address_is_not_evaluated_as_shell_code(run_container):
    address = "x'; touch y; \"`z`"
    [call] = run_container(
        get_main_container({"command": ["sh", "-c", "tune run r"], **build_env(MASTER_ADDR=address)})
    )
    assert call == f"run --nnodes=2 --node_rank=1 --rdzv_endpoint={address}:23456 r"


@pytest.mark.parametrize(
    "script",
    [
        'CMD="tune run r"; $CMD',
        "eval 'tune run r'",
        "bash -c 'tune run r'",
        "bash <<EOF\ntune run r\nEOF",
        "sudo -E tune run r",
        "uv run --unheard-of tune run r",
        "tune run r; if",
        "tune run r;" * 5000,
        "tune run r; " + "a=(" * 20_000,
        "tune run r\n" + "#" * 70_000,
    ],
    ids=lambda script: script[:24],
)
def test_script_is_unchanged_with_warning_when_invocation_cannot_be_parsed(script):
    assert get_main_container(["sh", "-c", script])["command"] == ["sh", "-c", script]
    assert "seems to run tune run" in get_warnings(["sh", "-c", script])


@pytest.mark.parametrize(
    "script",
    [
        "pip install deepspeed accelerate && python t.py --strategy deepspeed --lr 1",
        "# accelerate launch t.py\ntorchrun t.py",
        "echo 'run accelerate launch t.py' >&2; torchrun t.py",
        "python -c 'import deepspeed'; torchrun t.py --deepspeed ds.json",
        "command -v deepspeed && cd deepspeed && torchrun t.py",
    ],
)
def test_script_is_unchanged_without_warning_when_launcher_is_only_mentioned(script):
    assert get_main_container(["sh", "-c", script])["command"] == ["sh", "-c", script]
    assert get_warnings(["sh", "-c", script]) == ""


SCRIPT_FRAGMENTS = st.sampled_from(
    [
        *"\n;&|(){}'\"`#\\$ é",
        "$$",
        "$(",
        "<<E\n",
        "\nE\n",
        " tune run ",
        " deepspeed ",
        " python ",
        " -m ",
        " env ",
        "r",
    ]
)


@settings(max_examples=500)
@given(st.lists(SCRIPT_FRAGMENTS, max_size=14).map("".join))
def test_insertion_preserves_arbitrary_script_text(script):
    parsed = parse_command(CommandLine(("sh", "-c", script)))
    insertions = [(invocation.flags_position, ["--mark"]) for invocation in parsed.invocations]
    marked = parsed.insert_words(insertions).command[2]
    assert marked.replace(" --mark", "") == script
    reparsed = parse_command(CommandLine(("sh", "-c", marked)))
    assert len(reparsed.invocations) == len(parsed.invocations)
    assert all("mark" in invocation.options for invocation in reparsed.invocations)
