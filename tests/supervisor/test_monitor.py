"""Real supervisors with the real monitor, in Python 3.8 processes that stand in for torch. tests/e2e runs torch."""

import json
import subprocess

import pytest

from rankwire.supervisor.notices import FailureReason
from rankwire.supervisor.stacks import STACKS_ARGUMENT
from tests.supervisor.pods import wait_until

PROLOGUE = """
import ctypes, os, signal, sys, threading, time, types
sys.path.insert(0, ".")
from restart.monitor import install_monitor
from restart.monitor_client import query_monitors
sys.modules["torch"] = sys.modules["torch.serialization"] = types.SimpleNamespace(register_package=lambda *_: None)
install_monitor(types.SimpleNamespace(register_optimizer_step_pre_hook=lambda _: None))()
while not query_monitors(os.environ["POD"]):
    time.sleep(0.01)
"""
# Rank 1 fails once rank 0 has created the file `started`. Attempt 1 succeeds at once.
FAILING_PEER = """
[ $RANKWIRE_ATTEMPT = 1 ] && exit
if [ $RANK = 0 ]; then exec $PYTHON train.py; fi
until [ -e started ]; do sleep 0.02; done; exit 1
"""
SLOW_WORK = "open('started', 'w').close(); time.sleep(1.5); open('finished', 'w').close()"


def run_with_failing_peer(create_job, script, **settings):
    """Run `script` as rank 0, and return whether it created the file `finished` before the restart."""
    job = create_job(2, FAILING_PEER, **{"stop_timeout": 0} | settings)
    (job.directory / "train.py").write_text(f"import time\n{script}\ntime.sleep(600)")
    job.start_all_pods(env={"PYTHON": str(job.python)})
    assert job.wait_for_exit_codes() == [0, 0]
    return (job.directory / "finished").exists()


def test_save_function_finishes_before_restart(create_job):
    script = f"{PROLOGUE}\ndef save_model(): {SLOW_WORK}\nsave_model()"
    assert run_with_failing_peer(create_job, script, stop_timeout=2)


def test_write_to_binary_file_finishes_without_hook(create_job):
    script = f"with open('state', 'wb', 0) as file: file.write(bytes(9)); {SLOW_WORK}"
    assert run_with_failing_peer(create_job, script, stop_timeout=2)


@pytest.mark.parametrize(
    "script",
    [
        "log = open('progress', 'w', 1); log.write('step 1\\n')",
        "log = open('events.out.tfevents.1', 'wb', 0); log.write(bytes(9))",
        "log = open('metrics', 'ab', 0); log.write(bytes(9))",
        f"{PROLOGUE}\ndef save_loop(): time.sleep(600)\nthreading.Thread(target=save_loop).start()",
    ],
    ids=["text", "TensorBoard", "append", "sleeping thread"],
)
def test_pod_that_does_not_save_is_not_waited_for(create_job, script):
    job = create_job(2, FAILING_PEER)
    (job.directory / "train.py").write_text(f"import time\n{script}\nopen('started', 'w').close()\ntime.sleep(600)")
    pods = job.start_all_pods(env={"PYTHON": str(job.python)})
    assert job.wait_for_exit_codes() == [0, 0]
    assert "checkpoint" not in pods[0].read_file("err")


def test_save_is_stopped_after_checkpoint_timeout(create_job):
    script = f"{PROLOGUE}\ndef save_model(): open('started', 'w').close(); time.sleep(600)\nsave_model()"
    assert not run_with_failing_peer(create_job, script, checkpoint_timeout=0.5)


@pytest.mark.parametrize(
    "call",
    ["time.sleep(600)", "ctypes.PyDLL(None).read(os.pipe()[0], b' ', 1)", "os.kill(os.getpid(), signal.SIGSTOP)"],
    ids=["sleep", "GIL", "SIGSTOP"],
)
def test_stack_names_blocked_function_and_omits_values(create_job, call):
    script = f"{PROLOGUE}\ndef load(token): {call}\nload('hunter2')\ntime.sleep(600)"
    job = create_job(1, ["sh", "-c", '$PYTHON -c "$0"', script])
    pod = job.start_pod(0, env={"PYTHON": str(job.python), "RANK": "5"})

    def read_blocked_stack():
        output = subprocess.check_output(
            [job.python, "-I", "-S", job.directory / "restart", STACKS_ARGUMENT, pod.directory]
        )
        return output if b'"load"' in output else None

    output = wait_until(read_blocked_stack)
    assert json.loads(output)["rank"] == 5
    assert json.loads(output)["frames"][0]["function"] == "load"
    assert b"hunter2" not in output
    if "SIGSTOP" not in call:
        assert read_blocked_stack() == output  # the dump's signal has not interrupted the call


def test_repeated_line_does_not_hide_hang_and_stack_is_logged(create_job):
    script = f"{PROLOGUE}\nwhile os.environ['RANKWIRE_ATTEMPT'] == '0': print('alive', flush=True); time.sleep(0.2)"
    job = create_job(1, ["sh", "-c", '$PYTHON -c "$0"', script], hang_timeout=2, silence_timeout=5)
    pod = job.start_pod(0, env={"PYTHON": str(job.python)})
    assert pod.wait_for_exit() == 0
    assert pod.read_first_failure().reason is FailureReason.HUNG
    assert "stack of rank 0" in pod.read_file("err")
