"""Launcher options and pod settings that contradict a job, and those that agree with it."""

import pytest
import yaml

from rankwire.plugins.launch import shell
from tests.admission.pods import build_env, build_gpu_resources, get_command_words, get_main_container, get_warnings
from tests.support.admission import RefusedError
from tests.support.api import get_env
from tests.support.cli import run_cli
from tests.support.manifests import build_job

ELASTIC = {"elastic": "2:4"}
VLLM = {"plugins": "vllm"}
TWO_GPUS = build_gpu_resources(2)
HTTP_PROBE = {"httpGet": {"path": "/health", "port": 8000}}
VLLM_SERVE = {"command": ["vllm", "serve", "m"]}


@pytest.mark.parametrize(
    ("main", "options", "expected_message"),
    [
        ("torchrun --nnodes=4 t.py", {}, "--nnodes=4 to torchrun.*pod count is 2"),
        ("torchrun --nnodes=2 t.py", {"size": 3}, "--nnodes=2 to torchrun.*pod count is 3"),
        ("accelerate launch --num_machines 3 t.py", {}, "--num_machines=3"),
        ("sglang serve m --nnodes 3", {"plugins": "sglang"}, "--nnodes=3"),
        ({"command": ["accelerate", "launch", "--num_processes=2", "t.py"], **TWO_GPUS}, {}, "--num_processes=4"),
        ("accelerate launch --num_processes=3 t.py", {}, "--num_processes=3"),
        ("torchrun t.py", {"pod": {"dnsPolicy": "Default"}}, "dnsPolicy is Default"),
        ("sleep infinity", {"plugins": "mpi"}, "starts no sshd"),
        (["bash", "-c", "tail -f /dev/null"], {"plugins": "mpi"}, "starts no sshd"),
        ("vllm serve m --api-server-count=2", VLLM, "--api-server-count"),
        (VLLM_SERVE | {"livenessProbe": HTTP_PROBE}, VLLM, "livenessProbe"),
        (VLLM_SERVE | {"startupProbe": HTTP_PROBE}, VLLM, "startupProbe"),
        ("swift sft --model m", ELASTIC, "swift sft"),
        ("llamafactory-cli train c.yaml", ELASTIC, "llamafactory-cli train"),
        ("trl sft --config c.yaml", ELASTIC, "trl sft"),
        ("axolotl train c.yaml", ELASTIC, "axolotl train"),
    ],
)
def test_workload_is_refused_when_job_could_not_form(main, options, expected_message):
    with pytest.raises(RefusedError, match=expected_message):
        get_warnings(main, **options)


@pytest.mark.parametrize(
    ("main", "options"),
    [
        ("torchrun --nnodes=2 --master-port 23456 --nproc-per-node 1 t.py", {}),
        ({"command": ["torchrun", "--nproc-per-node=2", "t.py"], **TWO_GPUS}, {}),
        ("torchrun --standalone --nnodes=1 t.py", {"size": 1}),
        ("torchrun --nnodes=2:4 --rdzv-backend c10d t.py", ELASTIC),
        ({"command": ["accelerate", "launch", "--num_processes=4", "t.py"], **TWO_GPUS}, {}),
        ("torchrun t.py", {"pod": {"dnsPolicy": "Default", "dnsConfig": {"searches": ["a"]}}}),
        ({"command": ["sleep", "infinity"], "lifecycle": {"postStart": {}}}, {"plugins": "mpi"}),
        (VLLM_SERVE | {"readinessProbe": HTTP_PROBE}, VLLM),
        ({"command": ["vllm", "serve", "m", "-dph"], "livenessProbe": HTTP_PROBE}, VLLM),
        ("axolotl train c.yaml --launcher torchrun", ELASTIC),
        ({"command": ["swift", "sft"], **build_env(NPROC_PER_NODE="1")}, ELASTIC),
    ],
)
def test_workload_causes_no_warning_when_options_agree_with_job(main, options):
    assert get_warnings(main, **options) == ""


@pytest.mark.parametrize(("launcher", "is_refused"), [("deepspeed", True), ("torchrun", False)])
def test_unequal_process_counts_are_refused_when_launcher_multiplies_its_own(launcher, is_refused):
    jobs = []
    for name, gpu_count in (("a-master", 1), ("a-worker", 2)):
        container = {"name": "main", "command": [launcher, "t.py"], **build_gpu_resources(gpu_count)}
        jobs.append(build_job(name, 1, pod={"containers": [container]}, plugins="pytorch", tasks="master=1,worker=1"))
    result = run_cli("explain", "-", stdin=yaml.safe_dump_all(jobs))
    assert ("unequal process counts" in result.stderr) == is_refused
    assert result.exit_code == is_refused


@pytest.mark.parametrize(
    ("master", "worker", "is_refused"),
    [
        (("deepspeed t.py", 1), ("deepspeed t.py", 2), True),
        (("deepspeed --num_gpus=1 t.py", 2), ("deepspeed t.py", 2), True),
        (("composer -n 1 t.py", 2), ("composer -n 2 t.py", 2), True),
        (("fabric run --devices=1 t.py", 2), ("fabric run t.py", 2), True),
        (("deepspeed --num_gpus=2 t.py", 1), ("deepspeed t.py", 2), False),
        (("deepspeed --num_gpus=$(COUNT) t.py", 1), ("deepspeed t.py", 2), False),
        (("torchrun t.py", 1), ("torchrun t.py", 2), False),
    ],
)
def test_process_counts_in_flags_are_compared_between_tasks(master, worker, is_refused):
    jobs = []
    for name, (command, process_count) in {"a-master": master, "a-worker": worker}.items():
        pod = {"containers": [{"name": "main", "command": command.split()}]}
        plugins = f"pytorch: --nproc-per-node={process_count}"
        jobs.append(build_job(name, 1, pod=pod, plugins=plugins, tasks="master=1,worker=1"))
    result = run_cli("explain", "-", stdin=yaml.safe_dump_all(jobs))
    assert ("unequal process counts" in result.stderr) == is_refused
    assert result.exit_code == is_refused


@pytest.mark.parametrize(
    ("main", "plugins", "has_warning"),
    [
        ("python t.py", "mpi", True),
        ("bash run.sh", "mpi", True),
        (["sh", "-c", "while true; do sleep 1; done"], "mpi", True),
        ("mpirun --version", "mpi", True),
        ("bash run.sh", "mpi: --launcher=none", False),
        ("mpirun t", "mpi", False),
        ("/usr/sbin/sshd -D", "mpi", False),
        ({"args": ["serve"]}, "mpi", False),
    ],
)
def test_mpi_worker_without_visible_sshd_causes_warning(main, plugins, has_warning):
    assert ("runs neither mpirun nor sshd" in get_warnings(main, plugins=plugins)) == has_warning


@pytest.mark.parametrize(
    ("command", "has_warning"),
    [
        ("start-worker", False),
        (["sh", "-c", "./setup; sleep 9"], False),
        ("python t.py", True),
        (["sh", "-c", "while true; do sleep 1; done"], True),
    ],
)
def test_unknown_program_of_separate_mpi_worker_task_is_assumed_to_start_sshd(command, has_warning):
    warnings = get_warnings(command, plugins="mpi", tasks="master=1,worker=2", task="worker", job="a")
    assert ("runs neither mpirun nor sshd" in warnings) == has_warning


def test_syntax_error_that_is_costly_to_query_is_rejected_before_query(monkeypatch):
    monkeypatch.setattr(shell, "QueryCursor", None)
    assert shell.parse_script('"`' * 16_000) is None


def test_replacement_pod_is_admitted_when_only_its_template_is_refused():
    assert get_command_words(get_main_container("torchrun --nnodes=4 t.py")) == ["torchrun", "--nnodes=4", "t.py"]


def test_unclear_launcher_causes_warning_beside_recognized_launcher():
    assert "seems to run deepspeed" in get_warnings(["sh", "-c", "torchrun a.py; eval 'deepspeed b.py'"])


def test_long_word_is_parsed_without_backtracking():
    word = f"${'PYTHON' * 400_000}!"  # quadratic matching would take hours
    assert get_command_words(get_main_container([word])) == [word]


def test_deepspeed_gets_no_flags_when_script_writes_default_host_file():
    command = ["sh", "-c", "./hosts.sh >/job/hostfile; deepspeed t.py"]
    assert get_command_words(get_main_container(command)) == command


def test_vllm_gets_rank_when_only_local_data_parallel_size_is_set():
    container = get_main_container("vllm serve m --data-parallel-size=4 --data-parallel-size-local=2", **VLLM)
    assert "--node-rank=1" in get_command_words(container)


@pytest.mark.parametrize("query", ["mpirun --version", "mpiexec -V", "horovodrun --check-build"])
def test_mpi_worker_runs_version_query_unchanged(query):
    script = get_main_container(["sh", "-c", f"{query}\nmpirun python --version"], plugins="mpi")["command"][-1]
    assert script.startswith(f"{query}\nsh -c '# rankwire: run sshd in place")


def test_ray_gets_cpu_count_from_pod_resources():
    container = get_main_container(plugins="ray", pod={"resources": {"requests": {"cpu": 4}}})
    assert "--num-cpus=4" in container["command"]


def test_ray_gets_node_count():
    assert get_env(get_main_container(size=3, plugins="ray"))["RANKWIRE_RAY_NODE_COUNT"] == "3"
