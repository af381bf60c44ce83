"""The commands of docs/tutorial.md, unmodified, after the steps that create the cluster and the images."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.e2e.cluster import get_setting, render_install_manifests, run_process
from tests.e2e.workloads import get_main_container, load_example, set_env_value
from tests.support.api import ROOT
from tests.support.processes import build_environment

_STALL_SECTION_PATTERN = re.compile(r"## Find a stalled rank\n.*?(?=\n## )", re.DOTALL)
_NONDETERMINISTIC_PATTERN = re.compile(
    r"(?<=restart-\d-)\w{5}|(?<=on node )[-.\w]+|(?<=process )\d+"  # pod name suffixes, nodes and process IDs
    r"|\d{4}-\S+Z|\b\d+[sm]\b"  # timestamps and ages
    # These depend on timing: the resumed step, the arrival of the first sample, and whether a rank waits for a CPU.
    r"|(?<=after step )[1-9]\d*|(?<=0/6) +[-0](?= )|(?<=; that rank is ).*"
)


def parse_tutorial_commands(*, include_stall):
    """Yield each command of the tutorial's console blocks, with its documented output lines."""
    text = (ROOT / "docs/tutorial.md").read_text()
    if not include_stall:
        text = _STALL_SECTION_PATTERN.sub("", text)
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for transcript in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *output_lines = transcript.splitlines()
            yield command, [line for line in output_lines if line not in ("", "...")]


def normalize_line(line):
    return _NONDETERMINISTIC_PATTERN.sub("_", line).split()


@pytest.mark.parametrize(
    ("include_stall", "step_count"), [(False, 60), pytest.param(True, 200, marks=pytest.mark.slow)]
)
def test_tutorial_commands_print_documented_output(api, tmp_path, include_stall, step_count):
    objects = load_example("restart")
    documented_step_count = set_env_value(get_main_container(objects["restart"]), "STEPS", str(step_count))
    for path, text in (
        ("examples/restart.yaml", yaml.safe_dump_all(objects.values())),
        ("manifests/install.yaml", render_install_manifests()),
    ):
        (tmp_path / path).parent.mkdir()
        (tmp_path / path).write_text(text)
    kubeconfig = shutil.copy(get_setting("KUBECONFIG"), tmp_path / "kubeconfig")
    namespace_flag = f"--namespace={api.namespace}"
    run_process("kubectl", "--kubeconfig", kubeconfig, "config", "set-context", "--current", namespace_flag)
    env = build_environment(kubeconfig, PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for command, expected_lines in parse_tutorial_commands(include_stall=include_stall):
        result = subprocess.run(
            ["sh", "-c", command], capture_output=True, text=True, env=env, cwd=tmp_path, timeout=400
        )
        output = result.stdout.replace(api.namespace, "default")
        output = output.replace(f"step={step_count} ", f"step={documented_step_count} ")
        print(f"$ {command}\n{output}{result.stderr}")
        assert result.returncode == 0
        # `in` consumes the iterator, so the expected lines must appear in order.
        actual_lines = map(normalize_line, output.splitlines())
        assert [line for line in expected_lines if normalize_line(line) not in actual_lines] == []
    assert api.get("Job", "restart") is None
