import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.admission import admit_pod, build_pods, build_review
from tests.support.api import ROOT
from tests.support.cli import run_cli
from tests.support.hook import add_default_commands
from tests.support.manifests import build_bare_pod, build_job, build_jobset, build_manifest
from tests.support.processes import build_environment

JOB = add_default_commands(build_job())
JOB_YAML = yaml.safe_dump(JOB)
STORED_JOB = add_default_commands(build_job()) | {"status": {"active": 2}}
STORED_JOB["metadata"] |= {"creationTimestamp": None, "uid": "1"}


def run_explain(*documents, options=()):
    return run_cli("explain", *options, "-", stdin=yaml.safe_dump_all(documents))


@pytest.mark.parametrize(
    "content",
    [
        JOB_YAML.encode("utf-8-sig"),
        JOB_YAML.replace("\n", "\r\n").encode("utf-16"),
        b"\xfe\xff" + JOB_YAML.encode("utf-16-be"),
        f"# mine\n---\n\n---\n{JOB_YAML}  # end\n---\n".encode(),
        JOB_YAML.replace("completions: 2", "completions: &n 2").replace("parallelism: 2", "parallelism: *n").encode(),
        json.dumps(JOB, indent="\t").encode("utf-8-sig"),
        json.dumps(JOB).encode("utf-16"),
        yaml.safe_dump({"kind": "List", "items": [STORED_JOB, *build_pods(STORED_JOB)]}).encode(),
        yaml.safe_dump_all([{"kind": "Secret", "data": 3}, "text", build_manifest("Job", "other"), JOB]).encode(),
    ],
    ids=["BOM", "UTF-16 CRLF", "big-endian", "comments", "anchors", "JSON", "JSON UTF-16", "get all", "unrelated"],
)
def test_output_is_independent_of_encoding_and_layout(content):
    result = run_cli("explain", "-", stdin=content)
    assert result.exit_code == 0
    assert result.stderr == ""
    assert result.stdout == run_explain(JOB).stdout
    assert "train-1.train" in result.stdout


@pytest.mark.parametrize("line", ["elastic: 2:16", "index: 0", "task: yes", "plugins: {pytorch: []}"])
def test_non_string_annotation_is_reported(line):
    result = run_cli("explain", "-", stdin=JOB_YAML.replace("plugins: pytorch", line))
    assert result.exit_code == 1
    assert re.search(f"Job train: .*rankwire.io/{line.split(':')[0]}.*quotes", result.stderr)


@pytest.mark.parametrize(
    ("content", "output"),
    [
        (b"a: [", "not valid YAML"),
        (b"a:\n\tb: c", "line 2; look for a tab"),
        (b"a: \xff", "UTF-8"),
        (b"[" * 100_000, "recursion|nest"),
        (b"a: !!python/name:os.system", "not valid YAML"),
        (b"a: &a [*a]", "recursion"),
        (b"a0: &a0 [x]\n" + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (n + 1, n + 1, n, n) for n in range(40)), "aliases"),
        (None, "No such file"),
    ],
    ids=["syntax", "tab", "encoding", "depth", "tag", "cycle", "alias bomb", "absent"],
)
def test_invalid_file_is_reported(tmp_path, content, output):
    if content:
        (tmp_path / "job.yaml").write_bytes(content)
    result = run_cli("explain", tmp_path / "job.yaml")
    assert result.exit_code == 2
    assert re.search(f"job.yaml: .*({output})", result.stderr)


def test_admission_review_is_explained():
    pod = build_bare_pod("a-worker-1", elastic="1:2", tasks="worker=2")
    [parsed] = json.loads(run_explain(build_review(pod, namespace="lab"), options=["-o", "json"]).stdout)["pods"]
    assert parsed["containers"]["main"]["PET_RDZV_ID"] == "lab.a"


def test_workloads_are_validated_across_files(tmp_path):
    for task, tasks in (("master", "master=1,worker=1"), ("worker", "master=2,worker=1")):
        (tmp_path / task).write_text(yaml.safe_dump(build_job(f"a-{task}", 1, plugins="pytorch", tasks=tasks)))
    result = run_cli("explain", tmp_path / "master", tmp_path / "worker")
    assert result.exit_code == 1
    assert "disagree on rankwire.io/tasks" in result.stderr


def test_missing_task_warns_and_fails_strict_mode():
    master_only = build_job("a-master", 1, plugins="pytorch", tasks="master=1,worker=1")
    assert [run_explain(master_only, options=options).exit_code for options in ([], ["--strict"])] == [0, 1]
    assert "will wait for pods of task worker" in run_explain(master_only).stderr


def test_large_job_output_is_truncated():
    lines = run_explain(build_job(size=100_000)).stdout.splitlines()
    assert len(lines) < 40
    assert ["train-99999", "99999", "99999", "99999"] in map(str.split, lines)


def test_control_characters_are_escaped():
    workload = build_job(
        pod={"containers": [{"name": "main", "env": [{"name": "MASTER_ADDR", "value": "\x1b]0;x\x07"}]}]}
    )
    assert "MASTER_ADDR=\\x1b]0;x\\x07" in run_explain(workload).stdout


@pytest.mark.parametrize(
    ("field", "expected"), [({"fieldPath": "status.hostIP"}, "<status.hostIP>"), ([1], "<a reference>")]
)
def test_value_from_is_shown_as_reference(field, expected):
    env = [{"name": "MASTER_ADDR", "valueFrom": {"fieldRef": field}}]
    assert (
        f"PET_MASTER_ADDR={expected}"
        in run_explain(build_job(pod={"containers": [{"name": "main", "env": env}]})).stdout
    )


def test_wide_differences_are_listed_per_pod():
    output = run_cli("explain", ROOT / "examples/mpi.yaml").stdout
    assert "  mpi-master-0\n    MPI_HOST=mpi-worker-0.mpi,mpi-worker-1.mpi\n" in output
    assert max(map(len, output.partition("Commands")[0].splitlines())) < 80


def test_small_tf_config_is_not_truncated():
    output = run_cli("explain", ROOT / "examples/tensorflow-ps.yaml").stdout
    assert [json.loads(text)["task"]["type"] for text in re.findall("TF_CONFIG=(.*)", output)] == [
        "ps",
        "worker",
        "chief",
    ]


def build_gpu_pod(command, gpus=2):
    return {"containers": [{"name": "main", "command": command, "resources": {"limits": {"nvidia.com/gpu": gpus}}}]}


def test_output_includes_commands_mounts_host_files_and_objects():
    output = run_explain(
        build_job(pod=build_gpu_pod(["mpirun", "./solve"]), plugins="{mpi: [], svc: [--open-ports=80]}")
    ).stdout
    assert re.search(r"train-1\n +main: sh -c <rankwire: run sshd in place .* mpirun ./solve\n", output)
    assert "/root/.ssh in main: train-ssh\n" in output
    assert "hostfile of ConfigMap train-mpi\n    train-0.train slots=2\n    train-1.train slots=2\n" in output
    assert re.search(r"NetworkPolicy +train +.* open to all on 80\n", output)
    assert re.search(r"Secret +train-ssh +id_rsa,", output)


def test_host_file_has_worker_slots_across_workloads():
    master = build_job("a-master", 1, build_gpu_pod(["mpirun", "x"], 0), plugins="mpi", tasks="master=1,worker=1")
    worker = build_job("a-worker", 1, build_gpu_pod(["mpirun", "x"], 8), plugins="mpi", tasks="master=1,worker=1")
    assert "a-worker-0.a slots=8\n" in run_explain(master, worker).stdout


def test_script_output_has_only_changed_lines():
    output = run_explain(build_job(size=20, pod=build_gpu_pod(["sh", "-c", "cd /data\ndeepspeed fit.py\n"]))).stdout
    assert "main: <hook> sh -c <script with: deepspeed --node_rank=19 " in output
    assert "cd /data" not in output
    assert "    train-2 slots=2\n    (16 more)\n    train-19 slots=2\n" in output


def test_json_includes_commands_mounts_files_and_objects():
    workload = build_job(pod=build_gpu_pod(["deepspeed", "fit.py"]), plugins="pytorch, ssh, svc")
    parsed = json.loads(run_explain(workload, options=["-o", "json"]).stdout)
    pod = parsed["pods"][1]
    admitted = admit_pod(list(build_pods(workload))[1], workload)["spec"]
    assert pod["commands"] == {"main": {"command": admitted["containers"][0]["command"], "args": []}}
    assert pod["mounts"] == {"main": admitted["containers"][0]["volumeMounts"]}
    assert [volume["name"] for volume in pod["volumes"]] == [volume["name"] for volume in admitted["volumes"]]
    assert pod["files"] == {"/etc/rankwire/deepspeed/hostfile": "train-0 slots=2\ntrain-1 slots=2\n"}
    objects = {(resource["kind"], resource["name"]): resource for resource in parsed["objects"]}
    assert objects["ConfigMap", "train-svc"]["data"]["worker.host"] == "train-0.train\ntrain-1.train"
    assert objects["Service", "train"]["headless"]
    assert objects.keys() > {("Secret", "train-ssh"), ("NetworkPolicy", "train")}


def test_help_does_not_truncate_command_summaries():
    assert "..." not in run_cli("--help").stdout.partition("Commands:")[2]


def test_readme_matches_explain_output():
    assert run_cli("explain", ROOT / "examples/torchrun.yaml").stdout in (ROOT / "README.md").read_text()


def test_shell_completion_lists_commands():
    completion_env = build_environment(_RANKWIRE_COMPLETE="complete_bash", COMP_WORDS="rankwire con", COMP_CWORD="1")
    output = subprocess.check_output([Path(sys.executable).with_name("rankwire")], env=completion_env, text=True)
    assert output.split() == ["convert", "controller"]


def test_service_created_by_jobset_is_not_listed():
    workload = build_jobset("train", worker=(1, build_job(plugins="pytorch, ssh")))
    objects = json.loads(run_explain(workload, options=["-o", "json"]).stdout)["objects"]
    assert [(resource["kind"], resource["name"]) for resource in objects] == [("Secret", "train-ssh")]
