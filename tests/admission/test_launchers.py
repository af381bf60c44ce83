"""The flags added to each launcher, and the commands that are refused or remain unchanged."""

import re

import pytest

from tests.admission.pods import (
    admit_workload_pod,
    build_env,
    build_gpu_resources,
    get_command_words,
    get_main_container,
    get_warnings,
)
from tests.support.admission import RefusedError
from tests.support.api import get_env

ACCELERATE = "--num_machines=2 --machine_rank=1 --main_process_ip=a-0.a --main_process_port=23456"
STANDARD = "--deepspeed_multinode_launcher=standard"
DEEPSPEED = "--node_rank=1 --master_addr=a-0.a --master_port=23456 --hostfile=/etc/rankwire/deepspeed/hostfile --no_ssh"
FABRIC = "--num-nodes=2 --node-rank=1 --main-address=a-0.a --main-port=23456"
VLLM = "--nnodes=2 --node-rank=1 --master-addr=a-0.a --master-port=29501 --headless"
SGLANG = "--nnodes=2 --node-rank=1 --dist-init-addr=a-0.a:20000"
TWO_PROCESSES = "{pytorch: [--nproc-per-node=2]}"
CLAIM = {"resources": {"claims": [{"name": "gpus"}]}}


@pytest.mark.parametrize(
    ("plugins", "resources", "command", "flags"),
    [
        ("pytorch", {}, "accelerate launch @ t.py", f"{ACCELERATE} --num_processes=2 {STANDARD} --cpu"),
        (TWO_PROCESSES, {}, "accelerate launch @ t.py", f"{ACCELERATE} --num_processes=4 {STANDARD} --multi_gpu"),
        ("pytorch", build_gpu_resources(8), "accelerate-launch @ t.py", f"{ACCELERATE} --num_processes=16 {STANDARD}"),
        ("pytorch", {}, "accelerate launch @ --use-fsdp t.py", f"{ACCELERATE} --num_processes=2 {STANDARD}"),
        ("pytorch", CLAIM, "accelerate launch @ --config_file c.yaml t.py", f"{ACCELERATE} {STANDARD}"),
        (
            "pytorch",
            build_gpu_resources(1),
            "accelerate launch @ -m t --num_machines 1",
            f"{ACCELERATE} --num_processes=2 {STANDARD}",
        ),
        (
            "pytorch",
            {},
            "accelerate launch @ --num_machines 2 --machine_rank $(RANK) --main_process_ip h t.py",
            "--cpu",
        ),
        ("pytorch", build_gpu_resources(4), "deepspeed @ t.py --deepspeed c.json --hostfile mine", DEEPSPEED),
        ("pytorch", {}, "python3 -u -m deepspeed.launcher.runner @ t.py", DEEPSPEED),
        ("pytorch", {}, "/opt/venv/bin/python /opt/venv/bin/deepspeed @ t.py", DEEPSPEED),
        ("pytorch", {}, "env A=1 nice -n 5 timeout 9h uv run --with x deepspeed @ t.py", DEEPSPEED),
        ("pytorch", {}, "tini -- conda run --no-capture-output -n x deepspeed @ t.py", DEEPSPEED),
        ("pytorch", build_gpu_resources(4), "fabric run @ t.py", f"{FABRIC} --devices=4"),
        ("pytorch", build_gpu_resources(4), "fabric run model @ t.py --devices 2", FABRIC),
        ("pytorch", {}, "tune run @ r --config c", "--nnodes=2 --node_rank=1 --rdzv_endpoint=a-0.a:23456"),
        ("vllm", {}, "vllm serve org/model @ -tp 2", VLLM),
        ("vllm", {}, "vllm serve @ --model org/model", VLLM),
        ("sglang", {}, "sglang serve org/model @ --tp 2", SGLANG),
        ("sglang", {}, "python3 -m sglang.launch_server @ --model-path m", SGLANG),
        ("ray", {"resources": {"requests": {"cpu": "2500m"}}}, "ray start @ --block", "--num-cpus=3"),
    ],
)
@pytest.mark.parametrize("form", ["command", "args", "split", "script"])
def test_launcher_command_gains_only_multi_node_flags(plugins, resources, command, flags, form):
    def build_container(line):
        words = line.split()
        forms = {
            "command": {"command": words},
            "args": {"args": words},
            "split": {"command": words[:1], "args": words[1:]},
            "script": {"command": ["bash", "-c"], "args": [line]},
        }
        return {"name": "main", **forms[form], **resources}

    original = build_container(command.replace("@ ", ""))
    expected = build_container(command.replace("@", flags))
    actual = get_main_container(original, plugins=plugins)
    assert actual.get("command", []) + actual.get("args", []) == expected.get("command", []) + expected.get("args", [])
    assert ("command" in actual) == ("command" in original)
    assert ("args" in actual) == ("args" in original)


@pytest.mark.parametrize(
    ("plugins", "command"),
    [
        ("pytorch", "torchrun t.py --strategy deepspeed --launcher accelerate launch"),
        ("pytorch", "pip install deepspeed accelerate"),
        ("pytorch", "python -m pip install deepspeed t.py"),
        ("pytorch", "python t.py --strategy deepspeed --epochs 3"),
        ("pytorch", "accelerate config default"),
        ("pytorch", "tune download m"),
        ("pytorch", "deepspeed --hostfile /etc/volcano/worker.host t.py"),
        ("pytorch", "deepspeed -H h --no_ssh --node_rank $(RANK) --master_addr a-0.a t.py"),
        ("pytorch", "accelerate launch --cpu --num_machines=2 --machine_rank=$(RANK) --main_process_ip=h t.py"),
        ("pytorch", "fabric run t.py --num_nodes 2 --node_rank $(RANK) --main_address h"),
        ("pytorch", "vllm serve m"),
        ("{pytorch: [--launcher=none]}", "accelerate launch --num_machines 1 t.py"),
        ("{vllm: [--launcher=none]}", "./serve.sh"),
        ("jax", "accelerate launch t.py"),
        ("vllm", "vllm serve m --distributed-executor-backend ray"),
        ("sglang", "sglang serve m --nnodes 2 --node-rank $(NODE_RANK) --dist-init-addr h:1"),
    ],
)
def test_command_is_unchanged_without_warning_when_no_flags_are_needed(plugins, command):
    assert get_main_container(command, plugins=plugins)["command"] == command.split()
    assert get_warnings(command, plugins=plugins) == ""


def test_single_pod_job_gets_sizes_but_no_multi_node_flags():
    container = get_main_container("deepspeed t.py", 1, index=0)
    assert container["command"] == ["deepspeed", "t.py"]
    assert get_env(container)["NNODES"] == "1"
    assert get_env(container)["NPROC_PER_NODE"] == "1"
    assert get_env(container).keys().isdisjoint({"ACCELERATE_USE_CPU", "LT_NUM_NODES"})


@pytest.mark.parametrize(("index", "is_headless"), [(0, False), (1, True), (2, True)])
def test_vllm_is_headless_except_on_leader(index, is_headless):
    words = get_command_words(get_main_container("vllm serve m", 3, index=index, plugins="vllm"))
    assert ("--headless" in words) == is_headless


def test_flags_use_user_values_when_container_overrides_variables():
    user_env = build_env(MASTER_PORT="1234", PET_MASTER_ADDR="elsewhere", NPROC_PER_NODE="3")
    container = get_main_container({"command": ["accelerate", "launch", "t.py"], **user_env, **build_gpu_resources(8)})
    words = get_command_words(container)
    assert "--main_process_port=1234" in words
    assert "--main_process_ip=elsewhere" in words
    assert "--num_processes=6" in words
    assert get_env(container)["PET_NPROC_PER_NODE"] == "3"


def test_deepspeed_host_file_is_stored_in_pod_annotation():
    pod = admit_workload_pod({"command": ["deepspeed", "t.py"], **build_gpu_resources(4)}, 3)
    mounts = pod["spec"]["containers"][0]["volumeMounts"]
    [mount] = (mount for mount in mounts if mount["mountPath"] == "/etc/rankwire/deepspeed")
    [volume] = (volume for volume in pod["spec"]["volumes"] if volume["name"] == mount["name"])
    [item] = volume["downwardAPI"]["items"]
    annotation = re.fullmatch(r"metadata.annotations\['(.*)'\]", item["fieldRef"]["fieldPath"])[1]
    assert item["path"] == "hostfile"
    assert pod["metadata"]["annotations"][annotation] == "a-0 slots=4\na-1 slots=4\na-2 slots=4\n"


def test_deepspeed_command_is_unchanged_when_default_host_file_is_mounted():
    main = {"command": ["deepspeed", "t.py"], "volumeMounts": [{"name": "hosts", "mountPath": "/job"}]}
    assert get_main_container(main)["command"] == ["deepspeed", "t.py"]


@pytest.mark.parametrize(
    ("main", "annotations", "expected"),
    [
        ({}, {}, {"NNODES": "2", "PL_TRAINER_NUM_NODES": "2", "LT_NUM_NODES": "2", "NPROC_PER_NODE": "1"}),
        ({}, {}, {"ACCELERATE_USE_CPU": "true", "LOCAL_RANK": None, "PL_TRAINER_STRATEGY": None}),
        (build_gpu_resources(1), {}, {"LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "1", "ACCELERATE_USE_CPU": None}),
        (build_gpu_resources(1), {"plugins": TWO_PROCESSES}, {"LOCAL_RANK": None, "PL_TRAINER_DEVICES": "2"}),
        (build_gpu_resources(8), {}, {"LOCAL_RANK": None, "PL_TRAINER_DEVICES": None, "NPROC_PER_NODE": "8"}),
        (build_gpu_resources(1, "aws.amazon.com/neuron"), {}, {"LOCAL_RANK": None}),
        ({"command": ["accelerate", "launch", "t.py"], **CLAIM}, {}, {"LOCAL_RANK": "0"}),
        ({"command": ["tune", "run", "r"]}, {}, {"PET_RDZV_ENDPOINT": "a-0.a:23456", "PET_RDZV_BACKEND": None}),
        ({"command": ["torchrun", "t.py"]}, {}, {"PET_RDZV_ENDPOINT": None}),
        ({}, {"elastic": "1:2"}, {"PL_TRAINER_STRATEGY": "ddp", "ACCELERATE_USE_CPU": "true", "NNODES": None}),
        (build_gpu_resources(1), {"elastic": "1:2"}, {"LOCAL_RANK": None, "NPROC_PER_NODE": None}),
        (build_gpu_resources(1, "rdma/hca"), {}, {"ACCELERATE_USE_CPU": "true"}),
        (build_gpu_resources(1, "example.com/fuse"), {}, {"ACCELERATE_USE_CPU": "true"}),
        (build_gpu_resources(1, "example.com/x100"), {}, {"ACCELERATE_USE_CPU": None}),
        ({}, {"pod": {"runtimeClassName": "gvisor"}}, {"ACCELERATE_USE_CPU": "true"}),
        ({}, {"pod": {"runtimeClassName": "kata-qemu-nvidia-gpu"}}, {"ACCELERATE_USE_CPU": None}),
        (build_env(NVIDIA_VISIBLE_DEVICES="all"), {}, {"PET_NPROC_PER_NODE": "auto"}),
        (build_env(NVIDIA_VISIBLE_DEVICES="all"), {}, {"ACCELERATE_USE_CPU": None}),
        ({"securityContext": {"privileged": True}}, {}, {"ACCELERATE_USE_CPU": None}),
        ({}, {"pod": {"runtimeClassName": "nvidia"}}, {"ACCELERATE_USE_CPU": None}),
        (build_env(NNODES="7", ACCELERATE_USE_CPU="false"), {}, {"NNODES": "7", "ACCELERATE_USE_CPU": "false"}),
    ],
)
def test_torch_based_framework_variables_match_container_configuration(main, annotations, expected):
    env = get_env(get_main_container(main, **annotations))
    assert {name: env.get(name) for name in expected} == expected


ELASTIC = {"elastic": "1:3"}


@pytest.mark.parametrize(
    ("command", "annotations", "expected_message"),
    [
        ("python -u train.py", ELASTIC, "plain python.*torchrun"),
        (["sh", "-c", ". venv/bin/activate && cd src && python -m app.train"], ELASTIC, "plain python"),
        ("accelerate launch t.py", ELASTIC, "accelerate launch.*torchrun"),
        ("deepspeed t.py", ELASTIC, "deepspeed.*torchrun"),
        ("fabric run t.py", ELASTIC, "fabric run.*torchrun"),
        ("torchrun --standalone t.py", ELASTIC, "--standalone"),
        ("torchrun --standalone t.py", {}, "--standalone to torchrun"),
        ("python -m torch.distributed.run --nnodes 1 t.py", {}, "--nnodes=1"),
        ("accelerate launch --num_machines=1 t.py", {}, "--num_machines=1"),
        ("deepspeed --num_nodes 1 t.py", {}, "--num_nodes=1"),
        ("accelerate launch --machine_rank 0 t.py", {}, "fixed --machine_rank"),
        ("torchrun --node-rank=0 t.py", {}, "fixed --node_rank"),
        ("vllm serve m -n 1", {"plugins": "vllm"}, "--nnodes=1"),
        ("python -m vllm.entrypoints.openai.api_server --model m", {"plugins": "vllm"}, "vllm serve"),
    ],
)
def test_single_node_command_is_refused_unless_launcher_is_none(command, annotations, expected_message):
    with pytest.raises(RefusedError, match=f"{expected_message}.*--launcher=none"):
        get_warnings(command, **annotations)
    disabled_annotations = annotations | {"plugins": f"{{{annotations.get('plugins', 'pytorch')}: [--launcher=none]}}"}
    assert get_warnings(command, **disabled_annotations) == ""


@pytest.mark.parametrize(
    "command",
    [
        "torchrun t.py",
        "python -m torch.distributed.run t.py",
        "python launch.py",
        "./train.sh",
        "accelerate launch --multi_gpu --rdzv_backend c10d t.py",
        ["sh", "-c", "python prepare.py && torchrun t.py"],
    ],
)
def test_elastic_job_accepts_command_that_may_join_rendezvous(command):
    assert get_warnings(command, **ELASTIC) == ""


def test_tune_gets_node_range_in_elastic_job():
    assert get_command_words(get_main_container("tune run r", **ELASTIC)) == ["tune", "run", "--nnodes=1:3", "r"]


@pytest.mark.parametrize(
    ("main", "annotations", "expected_message"),
    [
        ({"command": ["python", "t.py"], **build_gpu_resources(4)}, {}, "4 accelerators but runs plain python"),
        (["sh", "-c", "./prepare.sh; python t.py"], ELASTIC, "plain python"),
        (["sh", "-c", "torchrun --standalone prepare.py; torchrun t.py"], {}, "--standalone to torchrun"),
        (["sh", "-c", "deepspeed --num_nodes=1 prepare.py; deepspeed t.py"], {}, "--num_nodes=1 to deepspeed"),
        ("./entry.sh accelerate launch t.py", {}, "seems to run accelerate launch"),
        ({"args": ["-c", "deepspeed t.py"]}, {}, "seems to run deepspeed"),
        ({"args": ["--model", "m"]}, {"plugins": "vllm"}, "no container's command contains vllm serve"),
        ({"command": ["deepspeed", "t.py"], **CLAIM}, {}, "--nproc-per-node"),
    ],
)
def test_command_causes_warning_when_pods_may_run_independently(main, annotations, expected_message):
    assert expected_message in get_warnings(main, **annotations)


@pytest.mark.parametrize(
    ("plugins", "command", "inserted_text"),
    [
        ("pytorch", "accelerate launch t.py", "--machine_rank=1"),
        ("pytorch", "tune run r", "--node_rank=1"),
        ("vllm", "vllm serve m", "--headless"),
        ("mpi", "horovodrun python t.py", "run sshd in place"),
    ],
)
@pytest.mark.parametrize("in_script", [False, True])
def test_restart_wraps_command_after_launcher_edits(plugins, command, inserted_text, in_script):
    main = ["sh", "-c", command] if in_script else command
    leader = get_command_words(get_main_container(main, index=0, plugins=f"{plugins}, restart"))
    worker = get_command_words(get_main_container(main, index=1, plugins=f"{plugins}, restart"))
    assert " ".join(worker[worker.index("--") :]).count(inserted_text) == 1
    assert inserted_text not in " ".join(leader)


def test_supervisor_is_not_classified_as_plain_python_in_elastic_job():
    words = get_command_words(get_main_container("./train.sh", plugins="restart", **ELASTIC))
    assert words[-2:] == ["--", "./train.sh"]
