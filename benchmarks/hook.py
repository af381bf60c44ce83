"""What the in-process hook adds to an interpreter's start, to an optimizer step, and to a pod's review."""

import os
import resource
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks import throughput
from benchmarks.bench import print_table
from benchmarks.inputs import ORDINARY, Scenario
from rankwire.plugins.hook_source import build_hook_source
from tests.support.binaries import find_program

_START_COUNT = 100
# Prints the least CPU time of one step over many rounds, in microseconds.
_STEP_SCRIPT = """
import time, timeit, torch
optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=0.1)
print(1e6 * min(timeit.repeat(optimizer.step, timer=time.process_time, number=500, repeat=40)) / 500)
"""
_NO_HOOK = "pytorch: --world-check=false --launcher=none"
_REVIEW_SCENARIOS = [
    Scenario("Without the hook", {"plugins": _NO_HOOK}, ORDINARY),
    Scenario("With the hook", {"plugins": "pytorch"}, ORDINARY),
]


def measure_hook(bench):
    """Print the three tables. The step needs RANKWIRE_E2E_ENVIRONMENTS, for an interpreter with torch."""
    hook_directory = bench.directory / "hook"
    hook_directory.mkdir()
    (hook_directory / "sitecustomize.py").write_text(build_hook_source())
    hook_env = {
        "PYTHONPATH": str(hook_directory),
        "PYTHONDONTWRITEBYTECODE": "1",  # the hook's volume is read-only
        "RANKWIRE_HOOK_PYTORCH": "pod_count=2",
        "RANKWIRE_EVENT_SOCKET": str(bench.directory / "events"),
        "RANKWIRE_WORLD_CHECK": "0",
    }
    header = ("Without the hook", "With the hook", "Added")
    interpreters = {"3.8": find_program("python3.8"), "3.15": sys.executable}
    rows = [(name, *_format_costs(*_measure_starts(python, hook_env))) for name, python in interpreters.items()]
    print_table("CPU of an interpreter's start, in ms", ("Python", *header), rows)
    if environments := os.environ.get("RANKWIRE_E2E_ENVIRONMENTS"):
        command = [Path(environments, "frameworks/bin/python"), "-c", _STEP_SCRIPT]
        costs = [float(subprocess.check_output(command, env=env)) for env in ({}, hook_env)]
        print_table("CPU of an optimizer step, in µs", header, [_format_costs(*costs)])
    throughput.compare_scenarios(bench, "Reviews with and without the hook", _REVIEW_SCENARIOS)


def _measure_starts(python, hook_env):
    """Return the median CPU time of a start without and with the hook, in milliseconds. The starts alternate."""
    samples = [[_measure_start(python, env) for env in ({}, hook_env)] for _ in range(_START_COUNT)]
    return map(statistics.median, zip(*samples, strict=True))


def _measure_start(python, env):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([python, "-c", "pass"], env=env, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e3 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def _format_costs(plain_cost, hooked_cost):
    return f"{plain_cost:.1f}", f"{hooked_cost:.1f}", f"{hooked_cost - plain_cost:.1f}"
