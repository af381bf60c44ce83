"""The world check and the exit reports, against stubs of the frameworks. tests/e2e runs the real ones."""

import json

import pytest

from rankwire.supervisor.training_events import EventKind, TrainingEvent, TrainingTracker

TORCH_STUB = {
    "torch/__init__.py": "from . import distributed\nfrom .optim.optimizer import Optimizer",
    "torch/distributed.py": """
world_size = 0
def is_available(): return True
def is_initialized(): return world_size > 0
def get_world_size(): return world_size
""",
    "torch/optim/optimizer.py": """
hooks = []
register_optimizer_step_pre_hook = hooks.append
class Optimizer:
    def __init__(self): pass
    def step(self):
        for hook in hooks: hook(self, (), {})
""",
}
JAX_STUB = {
    "jax/_src/distributed.py": """
import types
global_state = types.SimpleNamespace(client=True, shutdown=lambda: print("shutdown barrier"))
""",
    "jax/__init__.py": """
import atexit
from jax._src.distributed import global_state
atexit.register(lambda: global_state.shutdown())
grad = value_and_grad = None
""",
}


def build_training_script(world_size=2, last_line="pass"):
    return f"import os, sys, torch\ntorch.distributed.world_size = {world_size}\ntorch.Optimizer().step()\n{last_line}"


@pytest.fixture(autouse=True)
def write_stubs(write_files):
    write_files(TORCH_STUB | JAX_STUB)


def test_failed_check_writes_termination_message_when_shell_discards_exit_code(tmp_path, create_pod, write_files):
    write_files({"t.py": build_training_script(0), "run.sh": "python t.py | cat", "message": "old text " * 100})
    container = {"command": ["sh", "run.sh"], "terminationMessagePath": str(tmp_path / "message")}
    result = create_pod(container).run()
    assert result.returncode == 0
    assert (tmp_path / "message").read_text() == result.stderr.strip()


@pytest.mark.parametrize(
    ("world_size", "env", "options", "expected_message"),
    [
        (0, {}, {}, "a world of 1 process, but the job has 2 pods"),
        (2, {}, {"size": 3}, "a world of 2 processes, but the job has 3 pods"),
        (8, {"LOCAL_WORLD_SIZE": "8"}, {}, "a world of 8 processes, all in this pod, but the job has 2 pods"),
        (0, {}, {"elastic": "1:4"}, "the job has 1 to 4 pods"),
    ],
)
def test_world_that_omits_pods_ends_job(create_pod, write_files, world_size, env, options, expected_message):
    write_files({"t.py": build_training_script(world_size, "print('trained')"), "run.sh": "python t.py"})
    result, events = create_pod("sh run.sh", **options).run_supervised(**env)
    assert result.returncode == 78
    assert result.stdout == ""
    assert expected_message in result.stderr
    assert events[-1]["kind"] == "fatal_error"
    assert expected_message in events[-1]["message"]


@pytest.mark.parametrize(
    ("world_size", "env", "options"),
    [
        (2, {}, {}),
        (9, {"LOCAL_WORLD_SIZE": "8"}, {}),
        (1, {"TORCHELASTIC_RUN_ID": "a"}, {"elastic": "1:4"}),
        (0, {"RANKWIRE_WORLD_CHECK": "0"}, {}),
        (0, {}, {"plugins": "pytorch: --world-check=false"}),
        (0, {}, {"plugins": "jax"}),
    ],
)
def test_training_continues_when_world_is_right_or_unchecked(create_pod, write_files, world_size, env, options):
    write_files({"t.py": build_training_script(world_size, "print('trained')"), "run.sh": "python t.py"})
    assert create_pod("sh run.sh", **options).run(**env).stdout == "trained\n"


@pytest.mark.parametrize(("mpi_size", "exit_code"), [(1, 78), (2, 0)])
def test_mpi_replaces_process_group_only_when_it_has_peers(create_pod, write_files, mpi_size, exit_code):
    mpi_stub = (
        f"Is_initialized = lambda: True\nIs_finalized = lambda: False\nclass COMM_WORLD: Get_size = lambda: {mpi_size}"
    )
    write_files({"mpi4py/MPI.py": mpi_stub, "t.py": f"import mpi4py.MPI\n{build_training_script(0)}"})
    assert create_pod("python t.py").run().returncode == exit_code


@pytest.mark.parametrize(
    ("module", "expected_fix"),
    [("lightning.pytorch.cli", "pass --trainer.num_nodes=2"), ("lightning.pytorch", "Trainer's num_nodes to 2")],
)
def test_message_names_lightning_setting(create_pod, write_files, module, expected_fix):
    write_files({"lightning/pytorch/cli.py": "", "t.py": f"import {module}\n{build_training_script(0)}"})
    assert expected_fix in create_pod("python t.py").run().stderr


def find_hidden_exit_code(events):
    """Return the exit code of the failure that the supervisor derives from `events`, or 0 if there is none."""
    tracker = TrainingTracker(is_process_alive=lambda pid: False)
    for event in events:
        tracker.record_event(TrainingEvent(**event | {"kind": EventKind[event["kind"].upper()]}))
    failure = tracker.find_failure()
    return failure.exit_code if failure else 0


@pytest.mark.parametrize(
    ("last_line", "expected_exit_code"),
    [
        ("raise ValueError", 1),
        ("sys.exit(3)", 3),
        ("os._exit(4)", 4),
        ("os.kill(os.getpid(), 9)", 1),
        ("pass", 0),
        ("os._exit(0)", 0),
        ("os.execvp('true', ['true'])", 0),
        ("os.fork() or os._exit(5); os.wait()", 0),
        ("try: 1 / 0\nexcept Exception as error: sys.last_value = error", 0),
    ],
)
def test_exit_of_training_process_is_reported(create_pod, write_files, last_line, expected_exit_code):
    write_files({"t.py": build_training_script(last_line=last_line)})
    result, events = create_pod(["sh", "-c", "python t.py; echo done"]).run_supervised()
    assert result.returncode == 0
    assert events[0]["kind"] == "training_started"
    assert find_hidden_exit_code(events) == expected_exit_code, json.dumps(events)


@pytest.mark.parametrize(
    ("script", "has_failed"),
    [
        ("python crash.py 2>&1 | tee log", True),
        ("python failed_training.py; python export.py", True),
        ("python failed_training.py || python training.py", False),
        ("python crash.py || true", False),
        ("value=$(python crash.py) || true", False),
        ("python -c 'import missing' | cat", False),
        ("(python crash.py || true; echo done) | tee log", False),
    ],
)
def test_failure_counts_unless_it_is_tolerated_or_cleared(create_pod, write_files, script, has_failed):
    write_files(
        {
            "crash.py": "import time\ntime.sleep(0.2)\nraise ValueError",  # the next command of a pipeline starts later
            "export.py": "import torch",
            "training.py": build_training_script(),
            "failed_training.py": build_training_script(last_line="raise ValueError"),
        }
    )
    _, events = create_pod(["sh", "-c", script]).run_supervised()
    assert bool(find_hidden_exit_code(events)) == has_failed


JAX_SCRIPT = """
import atexit, sys, threading, traceback
def main():
    import jax
    atexit.register(print, "user exit handler")
    {}
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("body", "exit_code"),
    [
        ("raise ValueError", 1),
        ("return 4", 4),
        ("sys.exit(3)", 3),
        ("sys.exit('a message')", 1),
        ("try: 1 / 0\n    except Exception: sys.exit(2)", 2),
        ("pass", 0),
        ("sys.exit()", 0),
        ("try: 1 / 0\n    except Exception: traceback.print_exc()", 0),
        ("try: sys.exit(2)\n    except SystemExit: pass", 0),
        ("try: sys.exit(2)\n    except SystemExit: sys.exit(0)", 0),
        ("threading.Thread(target=lambda: sys.exit(2)).start()", 0),
        ("threading.Thread(target=lambda: 1 / 0).start()", 0),
    ],
)
def test_jax_shutdown_barrier_is_skipped_only_when_script_fails(create_pod, write_files, body, exit_code):
    write_files({"t.py": JAX_SCRIPT.format(body)})
    result = create_pod("python t.py", plugins="jax").run()
    assert result.returncode == exit_code, result.stderr
    assert result.stdout == "user exit handler\n" + ("" if exit_code else "shutdown barrier\n")
