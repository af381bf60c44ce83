"""Each launcher in two real pods, with one annotation and a script that has no distributed configuration."""

import re

import pytest

from tests.e2e.cluster import apply_manifests, get_job_status, get_setting, read_pod_log, wait_for_job_logs
from tests.e2e.workloads import build_env, get_main_container, get_pod_annotations, get_pod_spec, load_example
from tests.support.api import ROOT, wait_until

slow = pytest.mark.slow

OFFLINE_ENV = {"HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1", "VLLM_NO_USAGE_STATS": "1", "VLLM_PLUGINS": ""}


def load_example_script(name):
    return load_example(name)["code"]["data"]["train.py"]


FABRIC_SCRIPT = """\
import time
from lightning import Fabric

fabric = Fabric()
fabric.launch()
assert fabric.all_reduce(1.0, reduce_op="sum") == fabric.world_size
print(f"rank={fabric.global_rank} world={fabric.world_size}")
time.sleep(0.2)  # Gloo's threads can abort a process that exits immediately after a collective
"""
# The output of `accelerate config` on the first of two machines.
ACCELERATE_CONFIG = """\
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_CPU
machine_rank: 0
main_process_ip: 127.0.0.1
main_process_port: 29500
num_machines: 2
num_processes: 2
rdzv_backend: static
same_network: true
use_cpu: true
"""
# LLaMA-Factory's launcher passes torchrun its launcher.py, which needs a model. This wrapper substitutes train.py.
TORCHRUN_WITH_SCRIPT = """\
#!/usr/bin/env python
import sys
from torch.distributed.run import main

main(["/code/train.py" if argument.endswith("launcher.py") else argument for argument in sys.argv[1:]])
"""
SWIFT_WITH_SCRIPT = """\
#!/usr/bin/env python
from swift.cli.main import cli_main

cli_main({"sft": "train"})
"""
LAUNCHER_FILES = {"config.yaml": ACCELERATE_CONFIG, "torchrun": TORCHRUN_WITH_SCRIPT, "swift": SWIFT_WITH_SCRIPT}


def run_launcher(api, command, files, *, plugins, environment="frameworks"):
    """Run `command` in two pods that have `files` in their working directory, and return both logs."""
    if environment != "frameworks":
        get_setting("ENVIRONMENTS")
    config_map, job = load_example("torchrun", environment).values()
    config_map["data"] = files
    get_pod_annotations(job)["rankwire.io/plugins"] = plugins
    get_pod_spec(job)["volumes"][0]["configMap"]["defaultMode"] = 0o755
    container = get_main_container(job)
    container |= {"command": ["sh", "-c", command] if "\n" in command else command.split(), "workingDir": "/code"}
    container.setdefault("env", []).extend(build_env(OFFLINE_ENV))
    apply_manifests(api, [config_map, job])
    return wait_for_job_logs(api, "torchrun", 400)


def assert_single_process_group(api, command, script, *, processes_per_pod, environment="frameworks"):
    """Assert that `command` starts `processes_per_pod` consecutive ranks in each pod, all in one process group."""
    plugins = "pytorch" if processes_per_pod == 1 else f"{{pytorch: [--nproc-per-node={processes_per_pod}]}}"
    logs = run_launcher(api, command, LAUNCHER_FILES | {"train.py": script}, plugins=plugins, environment=environment)
    for pod_index, log in enumerate(logs):
        ranks = range(pod_index * processes_per_pod, (pod_index + 1) * processes_per_pod)
        expected = [(str(rank), str(2 * processes_per_pod)) for rank in ranks]
        assert sorted(re.findall(r"rank=(\d+) world=(\d+)", log)) == expected, log


# test_frameworks.py covers Lightning under python and Transformers under `accelerate launch`, with one process per pod.
@slow
@pytest.mark.parametrize(
    ("framework", "command", "processes_per_pod"),
    [
        ("lightning", "python train.py", 2),
        ("lightning", "torchrun train.py", 1),
        ("lightning", "torchrun train.py", 2),
        ("fabric", "python train.py", 1),
        ("fabric", "fabric run train.py", 1),
        ("fabric", "fabric run train.py", 2),
        ("accelerate", "python train.py", 1),
        ("accelerate", "torchrun train.py", 1),
        ("accelerate", "torchrun train.py", 2),
        ("accelerate", "accelerate launch train.py", 2),
        ("accelerate", "accelerate launch --config_file config.yaml train.py", 1),
        ("accelerate", "accelerate launch --config_file config.yaml train.py", 2),
    ],
)
def test_framework_trains_in_single_process_group(api, framework, command, processes_per_pod):
    script = FABRIC_SCRIPT if framework == "fabric" else load_example_script(framework)
    if command.startswith("fabric run"):
        script = script.replace("fabric.launch()", "")  # Fabric forbids this call under `fabric run`
    assert_single_process_group(api, command, script, processes_per_pod=processes_per_pod)


@slow
@pytest.mark.parametrize("processes_per_pod", [1, 2])
@pytest.mark.parametrize(
    "command",
    [
        "# pip install deepspeed\ncd /code && exec deepspeed \\\n  train.py",
        "tune run train.py --config config.yaml",
        "FORCE_TORCHRUN=1 PATH=/code:$PATH llamafactory-cli train\n",
        "/code/swift sft",
    ],
    ids=["deepspeed", "tune", "llamafactory", "swift"],
)
def test_launcher_starts_single_process_group(api, command, processes_per_pod):
    assert_single_process_group(
        api, command, load_example_script("torchrun"), processes_per_pod=processes_per_pod, environment="launchers"
    )


@slow
def test_lightning_trains_with_hardcoded_node_and_device_counts(api):
    trainer_call = 'Trainer(num_nodes=2, devices=2, accelerator="cpu", strategy="ddp", '
    script = load_example_script("lightning").replace("Trainer(", trainer_call)
    logs = run_launcher(api, "python train.py", {"train.py": script}, plugins="pytorch")
    assert [sorted(re.findall(r"rank=(\d) world=4", log)) for log in logs] == [["0", "1"], ["2", "3"]]


@slow
@pytest.mark.parametrize(
    "command",
    [
        'seq -f "pod%g slots=$NPROC_PER_NODE" $NNODES >/tmp/hostfile\n'
        "deepspeed --hostfile /tmp/hostfile --no_ssh --node_rank $NODE_RANK --master_addr $MASTER_ADDR train.py",
        "accelerate launch --num_machines $NNODES --machine_rank $NODE_RANK --main_process_ip $MASTER_ADDR \\\n"
        "--main_process_port 4321 --num_processes $((NNODES * NPROC_PER_NODE)) --multi_gpu train.py",
    ],
    ids=["deepspeed", "accelerate"],
)
def test_launcher_starts_single_process_group_with_explicit_flags(api, command):
    assert_single_process_group(
        api, command, load_example_script("torchrun"), processes_per_pod=1, environment="launchers"
    )


@slow
@pytest.mark.parametrize("launcher", ["accelerate launch", "deepspeed", "fabric run", "tune run"])
def test_documented_launcher_command_works_in_entrypoint_script(api, launcher):
    block = (ROOT / "docs/launchers.md").read_text().split("```")[1].removeprefix("sh\n")
    [lines] = (lines for lines in block.split("\n\n") if f"{launcher} --" in lines)
    files = {"entry.sh": lines.replace("RECIPE", "train.py"), "train.py": load_example_script("torchrun")}
    environment = "frameworks" if launcher == "fabric run" else "launchers"
    logs = run_launcher(api, "sh entry.sh", files, plugins="pytorch", environment=environment)
    assert [re.findall(r"rank=(\d) world=2", log) for log in logs] == [["0"], ["1"]]


VLLM_PARSER = """\
#!/usr/bin/env python
import os

os.environ["VLLM_TARGET_DEVICE"] = "cpu"
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.utils.argparse_utils import FlexibleArgumentParser

parser = FlexibleArgumentParser()
ServeSubcommand().subparser_init(parser.add_subparsers())
args = parser.parse_args()
print("parsed", args.model_tag, args.nnodes, args.node_rank, f"{args.master_addr}:{args.master_port}", args.headless)
"""
SGLANG_PARSER = """\
#!/usr/bin/env python
import argparse
import sys
from unittest.mock import MagicMock

from transformers.utils import is_torchvision_available

# SGLang imports torchvision, which has no build for this torch. Transformers must cache its absence first.
is_torchvision_available()
for name in ("torchvision", "torchvision.transforms", "torchvision.transforms.functional", "torchvision.io"):
    sys.modules[name] = MagicMock()
from sglang.srt.server_args import ServerArgs

parser = argparse.ArgumentParser()
ServerArgs.add_cli_args(parser)
args = parser.parse_args(sys.argv[2:])
print("parsed", args.model_path, args.nnodes, args.node_rank, args.dist_init_addr)
"""


@slow
def test_vllm_parser_accepts_injected_flags(api):
    command = "/code/vllm serve org/model --served-model-name alias -tp 2"
    leader_log, worker_log = run_launcher(api, command, {"vllm": VLLM_PARSER}, plugins="vllm", environment="launchers")
    assert "parsed org/model 2 0 torchrun-0.torchrun:29501 False" in leader_log
    assert "parsed org/model 2 1 torchrun-0.torchrun:29501 True" in worker_log


@slow
def test_sglang_parser_accepts_injected_flags(api):
    logs = run_launcher(
        api,
        "/code/sglang serve --model-path org/model",
        {"sglang": SGLANG_PARSER},
        plugins="sglang",
        environment="launchers",
    )
    for rank, log in enumerate(logs):
        assert f"parsed org/model 2 {rank} torchrun-0.torchrun:20000" in log


@slow
def test_dev_shm_exceeds_container_runtime_default_size(api):
    logs = run_launcher(
        api, "head -c 100000000 /dev/zero >/dev/shm/batch\nwc -c </dev/shm/batch", {"none": ""}, plugins="pytorch"
    )
    assert logs == ["100000000\n"] * 2


@slow
def test_torchrun_example_completes_after_pod_loss(api):
    objects = load_example("torchrun")
    script = objects["code"]["data"]["train.py"]
    barrier_loop = (
        'print("joined", flush=True)\nfor _ in range(30):\n    dist.barrier()\n    __import__("time").sleep(0.5)\n'
    )
    objects["code"]["data"]["train.py"] = script.replace("total = ", f"{barrier_loop}total = ")
    apply_manifests(api, objects.values())
    worker_pod = api.wait_for_pods(2)["torchrun-1"]
    wait_until(lambda: "joined" in read_pod_log(api, worker_pod), 90)
    api.delete("Pod", worker_pod["metadata"]["name"])
    wait_until(lambda: get_job_status(api, "torchrun").get("completionTime"), 180, interval=1)
    assert get_job_status(api, "torchrun")["failed"] >= 2  # the deleted pod and its peer
