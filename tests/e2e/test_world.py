"""The in-process hook in two real pods: the job forms one world, or fails with the fix."""

import re
import shutil
from typing import NamedTuple

import pytest

from tests.e2e.cluster import (
    apply_manifests,
    get_setting,
    read_pod_log,
    wait_for_job_logs,
    wait_for_job_outcome,
)
from tests.e2e.workloads import build_env, get_main_container, get_pod_annotations, get_pod_spec, load_example
from tests.support.api import wait_until

slow = pytest.mark.slow

OFFLINE_ENV = frozendict(HF_HUB_OFFLINE="1", DO_NOT_TRACK="1", NO_GCE_CHECK="true", JAX_PLATFORMS="cpu")

TRAIN_STEP = """\
import torch

model = torch.nn.Linear(1, 1)
model(torch.ones(1)).backward()
torch.optim.SGD(model.parameters(), lr=0.1).step()
"""
DISTRIBUTED_SCRIPT = f"""\
import torch.distributed as dist

dist.init_process_group("gloo")
{TRAIN_STEP}
dist.barrier()
print(f"rank={{dist.get_rank()}} world={{dist.get_world_size()}}\\n", end="", flush=True)
dist.destroy_process_group()
"""
LIGHTNING_MODEL = """\
import lightning, torch

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)
    def training_step(self, batch):
        return self.layer(batch).sum()
    def train_dataloader(self):
        return torch.utils.data.DataLoader(torch.ones(4, 1))
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)

OPTIONS = dict(max_epochs=1, logger=False, enable_checkpointing=False, enable_progress_bar=False)
"""
ONE_NODE_LIGHTNING_SCRIPT = f"{LIGHTNING_MODEL}lightning.Trainer(num_nodes=1, **OPTIONS).fit(Model())\n"
LIGHTNING_CLI_SCRIPT = f"""\
{LIGHTNING_MODEL}
from lightning.pytorch.cli import LightningCLI

trainer = LightningCLI(Model, trainer_defaults=OPTIONS, save_config_callback=None).trainer
print(f"rank={{trainer.global_rank}} world={{trainer.world_size}}\\n", end="", flush=True)
"""
SPAWN_SCRIPT = f"""\
import torch.distributed as dist, torch.multiprocessing

def train(rank):
    dist.init_process_group("gloo", init_method="tcp://localhost:29511", rank=rank, world_size=2)
    exec({TRAIN_STEP!r})

if __name__ == "__main__":
    torch.multiprocessing.spawn(train, nprocs=2)
"""
JAX_STEP = "print(jax.jit(jax.grad(lambda weight: weight * weight))(3.0))\n"
JAX_INITIALIZE = """\
import os, jax

rank = int(os.environ["JAX_PROCESS_ID"])
jax.distributed.initialize(num_processes=int(os.environ["JAX_NUM_PROCESSES"]), process_id=rank)
"""
XGBOOST_SCRIPT = "import numpy, xgboost\nxgboost.train({}, xgboost.DMatrix(numpy.eye(4), label=numpy.arange(4)), 2)\n"
# TRL's own launch path, with train.py in place of a trainer that needs a model.
TRL_SCRIPT = """\
from trl.cli.accelerate_launcher import launch_training_script
import os

launch_training_script(os.path.abspath("train.py"), [], [])
"""


class Case(NamedTuple):
    command: str  # split into words, so admission sees no shell script
    files: dict
    plugins: str = "pytorch"
    environment: str = "frameworks"


def build_hidden_case(line, script=DISTRIBUTED_SCRIPT, starter="sh", **options):
    """Build a case that runs the command `line` where admission cannot see it."""
    command, files = {
        "sh": ("sh run.sh", {"run.sh": f"set -e\n{line}\n"}),
        "executable": ("./run", {"run": f"#!/bin/sh\n{line}\n"}),
        "make": ("make train", {"Makefile": f"train:\n\t{line}\n"}),
        "subprocess": ("python run.py", {"run.py": f"import subprocess\nsubprocess.run({line.split()}, check=True)"}),
    }[starter]
    return Case(command, files | {"train.py": script, "config.yaml": "{}"}, **options)


def mount_host_program(job, name):
    """Mount the program `name`, which the image lacks, from the machine that runs both the tests and the node."""
    get_setting("ENVIRONMENTS")
    get_pod_spec(job)["volumes"].append({"name": name, "hostPath": {"path": shutil.which(name), "type": "File"}})
    get_main_container(job)["volumeMounts"].append({"name": name, "mountPath": f"/usr/local/bin/{name}"})


def start_job(api, case, **container_fields):
    if case.environment != "frameworks":
        get_setting("ENVIRONMENTS")
    config_map, job = load_example("torchrun", case.environment).values()
    config_map["data"] = case.files
    get_pod_annotations(job)["rankwire.io/plugins"] = case.plugins
    get_pod_spec(job)["volumes"][0]["configMap"]["defaultMode"] = 0o755
    container = get_main_container(job)
    container |= {"command": case.command.split(), "workingDir": "/code", **container_fields}
    container.setdefault("env", []).extend(build_env(OFFLINE_ENV))
    if "Makefile" in case.files:
        mount_host_program(job, "make")
    apply_manifests(api, [config_map, job])


def assert_single_world(api):
    logs = wait_for_job_logs(api, "torchrun")
    assert [re.findall(r"rank=(\d+) world=(\d+)", log) for log in logs] == [[("0", "2")], [("1", "2")]], logs


LAUNCHER_LINES = frozendict(
    torchrun=("torchrun train.py", "frameworks"),
    accelerate=("accelerate launch train.py", "frameworks"),
    fabric=("fabric run train.py", "frameworks"),
    deepspeed=("deepspeed train.py", "launchers"),
    tune=("tune run train.py --config config.yaml", "launchers"),
)
HIDDEN_CASES = frozendict(
    {
        f"{name}-{starter}": build_hidden_case(line, starter=starter, environment=environment)
        for name, (line, environment) in LAUNCHER_LINES.items()
        for starter in ("sh", "make", "subprocess")
    }
    | {
        "accelerate-executable": build_hidden_case("accelerate launch train.py", starter="executable"),
        "accelerate-python-path": build_hidden_case("export PYTHONPATH=/src\naccelerate launch train.py"),
        "accelerate-module": build_hidden_case("python -u -m accelerate.commands.launch train.py"),
        "trl": Case("python run.py", {"run.py": TRL_SCRIPT, "train.py": DISTRIBUTED_SCRIPT}, environment="launchers"),
    }
)


@pytest.mark.parametrize(
    "name", [name if name == "accelerate-sh" else pytest.param(name, marks=slow) for name in HIDDEN_CASES]
)
def test_hidden_launcher_forms_single_world(api, name):
    start_job(api, HIDDEN_CASES[name])
    assert_single_world(api)


@slow
def test_lightning_cli_forms_single_world_with_suggested_flag(api):
    start_job(api, Case("python train.py fit --trainer.num_nodes=2", {"train.py": LIGHTNING_CLI_SCRIPT}))
    assert_single_world(api)


@slow
def test_hook_works_for_non_root_user_on_read_only_file_system(api):
    security_context = {"runAsUser": 1000, "runAsNonRoot": True, "readOnlyRootFilesystem": True}
    line = "USER=trainer HOME=/dev/shm TMPDIR=/dev/shm deepspeed train.py"
    start_job(api, build_hidden_case(line, environment="launchers"), securityContext=security_context)
    assert_single_world(api)


# Each case, and the fix that its message must name.
FAILING_CASES = frozendict(
    {
        "no-process-group": (Case("python train.py", {"train.py": TRAIN_STEP}), "init_process_group"),
        "standalone": (build_hidden_case("torchrun --standalone train.py"), "remove --standalone"),
        "standalone-one-node": (build_hidden_case("torchrun --standalone --nnodes=1 train.py"), "remove --standalone"),
        "two-local-processes": (
            build_hidden_case("torchrun --nnodes=1 --nproc_per_node=2 train.py"),
            "remove --nnodes=1",
        ),
        "spawn-on-localhost": (Case("python train.py", {"train.py": SPAWN_SCRIPT}), "all in this pod"),
        "lightning-python": (Case("python train.py", {"train.py": ONE_NODE_LIGHTNING_SCRIPT}), "num_nodes to 2"),
        "lightning-torchrun": (Case("torchrun train.py", {"train.py": ONE_NODE_LIGHTNING_SCRIPT}), "num_nodes to 2"),
        "lightning-cli": (Case("python train.py fit", {"train.py": LIGHTNING_CLI_SCRIPT}), "--trainer.num_nodes=2"),
        "jax": (Case("python train.py", {"train.py": f"import jax\n{JAX_STEP}"}, "jax"), "jax.distributed.initialize"),
        "jax-eager": (
            Case("python train.py", {"train.py": "import jax\njax.grad(jax.numpy.sin)(jax.numpy.ones(()))"}, "jax"),
            "jax.distributed.initialize",
        ),
        "xgboost": (Case("python train.py", {"train.py": XGBOOST_SCRIPT}, "xgboost"), "CommunicatorContext"),
    }
)


def read_job_logs(api):
    return "".join(read_pod_log(api, pod) for pod in api.list("Pod"))


@pytest.mark.parametrize(
    "name", [name if name == "no-process-group" else pytest.param(name, marks=slow) for name in FAILING_CASES]
)
def test_job_that_would_train_apart_fails_without_restart(api, name):
    case, expected_fix = FAILING_CASES[name]
    start_job(api, case._replace(plugins=f"{case.plugins}, restart"))
    assert wait_for_job_outcome(api, "torchrun") == "Failed"
    logs = read_job_logs(api)
    assert "but the job has 2 pods" in logs
    assert expected_fix in logs
    assert not re.search(r"restart \d+ of", logs)


@slow
def test_pod_that_would_train_alone_fails_without_supervisor(api):
    start_job(api, FAILING_CASES["no-process-group"][0])
    assert wait_until(lambda: "torch has a world of 1 process" in read_job_logs(api), 120, interval=1)
    assert wait_until(lambda: api.get("Job", "torchrun")["status"].get("failed"), 60, interval=1)


@slow
@pytest.mark.parametrize("line", ["python train.py | tee /tmp/log", "PYTHONPATH=. python train.py; echo done"])
def test_pod_fails_without_supervisor_although_shell_exits_0(api, line):
    start_job(api, Case("sh run.sh", {"run.sh": line, "train.py": TRAIN_STEP}))
    assert wait_until(lambda: "torch has a world of 1 process" in read_job_logs(api), 120, interval=1)
    assert wait_until(lambda: api.get("Job", "torchrun")["status"].get("failed"), 60, interval=1)
    assert "succeeded" not in api.get("Job", "torchrun")["status"]


SAVING_SCRIPT = """\
import os, signal, time, torch

signal_numbers = []
signal.signal(signal.SIGTERM, lambda signal_number, _: signal_numbers.append(signal_number))
batches = iter(torch.utils.data.DataLoader(range(10**6), num_workers=1, multiprocessing_context="fork"))
next(batches)
os.kill(os.getppid(), signal.SIGTERM)
while not signal_numbers:
    time.sleep(0.1)
for _ in range(20):
    next(batches)
    time.sleep(0.1)
print("saved", flush=True)
"""


@slow
def test_trainer_saves_before_torchrun_signals_its_data_loader_workers(api):
    start_job(api, Case("sh run.sh", {"run.sh": "torchrun --nnodes=1 train.py || true", "train.py": SAVING_SCRIPT}))
    assert ["saved" in log.splitlines() for log in wait_for_job_logs(api, "torchrun")] == [True, True]


COMPILED_STEP = TRAIN_STEP.replace(
    "torch.optim.SGD(model.parameters(), lr=0.1).step()",
    "optimizer = torch.optim.SGD(model.parameters(), lr=0.1)\n"
    'torch.compile(lambda: optimizer.step(), backend="eager")()',
)
FSDP_STEP = TRAIN_STEP.replace(
    "model = torch.nn.Linear(1, 1)",
    "from torch.distributed.fsdp import fully_shard\nmodel = fully_shard(torch.nn.Linear(1, 2))",
).replace(".backward()", ".sum().backward()")
UNAFFECTED_CASES = frozendict(
    {
        "sharded-inference": Case(
            "python train.py", {"train.py": "import torch\ntorch.nn.Linear(1, 1)(torch.ones(1))"}
        ),
        "flag": Case("python train.py", {"train.py": TRAIN_STEP}, "{pytorch: [--world-check=false]}"),
        "variable": build_hidden_case("RANKWIRE_WORLD_CHECK=0 python train.py", TRAIN_STEP),
        "local-step": build_hidden_case("torchrun --nnodes=1 train.py", "print(1)"),
        "compiled": build_hidden_case("torchrun train.py", DISTRIBUTED_SCRIPT.replace(TRAIN_STEP, COMPILED_STEP)),
        "fsdp": build_hidden_case("torchrun train.py", DISTRIBUTED_SCRIPT.replace(TRAIN_STEP, FSDP_STEP)),
        "jax": Case("python train.py", {"train.py": JAX_INITIALIZE + JAX_STEP}, "jax"),
    }
)


@slow
@pytest.mark.parametrize("name", UNAFFECTED_CASES)
def test_world_check_leaves_job_alone(api, name):
    start_job(api, UNAFFECTED_CASES[name])
    assert "rankwire:" not in "".join(wait_for_job_logs(api, "torchrun"))


FIRST_ATTEMPT_CRASH = """
if os.environ["RANKWIRE_ATTEMPT"] == "0" and os.environ["JOB_COMPLETION_INDEX"] == "1":
    raise RuntimeError("out of memory")
print("finished attempt", os.environ["RANKWIRE_ATTEMPT"])
"""
RESTARTING_CASES = frozendict(
    {
        "tee": build_hidden_case("python train.py 2>&1 | tee /tmp/log", f"import os{FIRST_ATTEMPT_CRASH}"),
        "later-line": build_hidden_case(
            "torchrun train.py || true", f"import os\n{DISTRIBUTED_SCRIPT}{FIRST_ATTEMPT_CRASH}"
        ),
        # Without the hook, JAX waits at its shutdown barrier for longer than this test does.
        "jax-before-backend": Case(
            "python train.py",
            {"train.py": f"{JAX_INITIALIZE}{FIRST_ATTEMPT_CRASH}jax.devices()\n"},
            "jax",
        ),
    }
)


@pytest.mark.parametrize(
    "name", [name if name == "tee" else pytest.param(name, marks=slow) for name in RESTARTING_CASES]
)
def test_failed_training_process_restarts_job(api, name):
    case = RESTARTING_CASES[name]
    start_job(api, case._replace(plugins=f"{case.plugins}, restart"))
    _, worker_log = wait_for_job_logs(api, "torchrun", timeout=100)
    assert "finished attempt 1" in worker_log
