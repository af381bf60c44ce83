"""Runs `convert` and then `explain` on its output, and builds source manifests."""

import json
from pathlib import Path

import yaml

from tests.support.cli import run_cli

SAMPLE_DIRECTORY = Path(__file__).parent / "sources"
SAMPLE_NAMES = sorted(path.name for path in SAMPLE_DIRECTORY.iterdir())
TARGETS = ("jobs", "jobset")


def load_sample(name):
    return list(yaml.safe_load_all((SAMPLE_DIRECTORY / name).read_text()))


def run_convert(*documents, to="jobs", force=False):
    options = ["--force"] if force else []
    return run_cli("convert", "--to", to, *options, "-", stdin=yaml.safe_dump_all(documents))


def get_refusal(*documents, to="jobs"):
    """Assert that `convert` refuses `documents`, and return its standard error."""
    result = run_convert(*documents, to=to)
    assert result.exit_code == 1, result.stderr
    assert result.stdout == ""
    return result.stderr


class Conversion:
    """A successful conversion of `documents`, whose output `explain` accepts."""

    def __init__(self, *documents, to="jobs", strict=True):
        result = run_convert(*documents, to=to)
        assert result.exit_code == 0, result.stderr
        self.stdout = result.stdout
        self.stderr = result.stderr
        self.objects = {manifest["metadata"]["name"]: manifest for manifest in yaml.safe_load_all(result.stdout)}
        self.specs = {name: manifest.get("spec") for name, manifest in self.objects.items()}
        explanation = run_cli("explain", "-o", "json", "-", stdin=result.stdout)
        assert explanation.exit_code == 0, explanation.stderr
        if strict:  # convert cannot supply a command that the source lacks
            assert [line for line in explanation.stderr.splitlines() if "--world-check=false" not in line] == []
        # The variables that `explain` reports, by hostname and then container name.
        self.pod_env = {pod["hostname"]: pod["containers"] for pod in json.loads(explanation.stdout)["pods"]}

    def get_job_spec(self, task):
        """Return the Job spec of `task`, from a Job or a JobSet."""
        for name, spec in self.specs.items():
            for replicated_job in (spec or {}).get("replicatedJobs", ()):
                if replicated_job["name"] == task:
                    return replicated_job["template"]["spec"]
            if name.endswith(f"-{task}"):
                return spec
        raise AssertionError(f"task {task} is not in the output objects {list(self.specs)}")

    def get_pod_spec(self, task):
        return self.get_job_spec(task)["template"]["spec"]

    def get_container(self, task):
        return self.get_pod_spec(task)["containers"][0]

    def get_env(self, task):
        env = self.get_container(task).get("env", ())
        return {entry["name"]: entry.get("value", entry.get("valueFrom")) for entry in env}

    def get_annotation(self, task, key):
        return self.get_job_spec(task)["template"]["metadata"]["annotations"].get(key)

    def get_plugins(self, task):
        return yaml.safe_load(self.get_annotation(task, "rankwire.io/plugins"))


def build_template(*command, env=None, container=None, **spec):
    main_container = {"name": "pytorch", "image": "a", **(container or {})}
    if command:
        main_container["command"] = list(command)
    if env:
        main_container["env"] = [
            {"name": name, "value" if isinstance(value, str) else "valueFrom": value} for name, value in env.items()
        ]
    return {"spec": {"containers": [main_container], **spec}}


def build_script_template(script, **options):
    return build_template("bash", "-c", script, **options)


def build_field_ref(path):
    return {"fieldRef": {"fieldPath": path}}


def build_pytorch_job(template=None, *, has_master=True, restart_policy=None, metadata=None, **spec):
    """Build a PyTorchJob named `oak` with two workers, and one master if `has_master`."""
    replica_spec = {"template": template or build_template("torchrun", "fit.py")}
    if restart_policy:
        replica_spec["restartPolicy"] = restart_policy
    replica_specs = {"Master": replica_spec} if has_master else {}
    replica_specs["Worker"] = replica_spec | {"replicas": 2}
    return {
        "apiVersion": "kubeflow.org/v1",
        "kind": "PyTorchJob",
        "metadata": {"name": "oak", **(metadata or {})},
        "spec": {"pytorchReplicaSpecs": replica_specs, **spec},
    }


def build_volcano_job(*tasks, **spec):
    return {
        "apiVersion": "batch.volcano.sh/v1alpha1",
        "kind": "Job",
        "metadata": {"name": "oak"},
        "spec": {"plugins": {"svc": []}, "tasks": list(tasks), **spec},
    }


def build_volcano_task(name, replicas, script="fit", **fields):
    template = build_script_template(script, restartPolicy="Never")
    return {"name": name, "replicas": replicas, "template": template, **fields}


def build_object(kind, name, api_version="v1", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}
