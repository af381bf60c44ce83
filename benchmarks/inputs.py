"""The Jobs whose pods are reviewed."""

from typing import NamedTuple

from rankwire.inprocess import HOOK_DIRECTORY, HOOK_PATH
from rankwire.plugins.hook_source import build_hook_source
from tests.support.manifests import build_annotations, build_manifest


def _build_container(name, variable_count):
    resources = {"cpu": "8", "memory": "64Gi", "nvidia.com/gpu": "4"}
    env = [{"name": f"TRAINING_OPTION_{n}", "value": f"/datasets/shard-{n:04}/part"} for n in range(variable_count)]
    return {
        "name": name,
        "image": "registry.example/research/trainer:2026.11",
        "command": ["torchrun", "train.py", "--config", "/config/model.yaml"],
        "env": env,
        "resources": {"requests": resources, "limits": resources},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }


def _build_pod_spec(container_count, variable_count):
    return {
        "containers": [_build_container(f"main{n or ''}", variable_count) for n in range(container_count)],
        "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}],
    }


ORDINARY = _build_pod_spec(1, 10)
LARGE = _build_pod_spec(4, 65)
PODS_PER_JOB = 16
_HOOK_FIELD = {"apiVersion": "v1", "fieldPath": "metadata.annotations['files.rankwire.io/hook']"}
# The constant parts of the hook's injection, for the OPA and CEL policies.
HOOK = {
    "source": build_hook_source(),
    "volume": {
        "name": "rankwire-hook",
        "downwardAPI": {"items": [{"path": "sitecustomize.py", "fieldRef": _HOOK_FIELD}]},
    },
    "mount": {"name": "rankwire-hook", "mountPath": HOOK_DIRECTORY, "readOnly": True},
    "wrapper": ["python3", "-E", "-S", HOOK_PATH],
}


class Scenario(NamedTuple):
    title: str
    annotations: dict
    pod: dict = ORDINARY
    size: int = PODS_PER_JOB

    def build_job(self, name):
        if "tasks" in self.annotations:
            name += "-worker"
        return build_manifest("Job", name, self.size, build_annotations(**self.annotations), pod=self.pod)


def _build_declared_and_owner_scenarios(title, tasks, **annotations):
    return [Scenario(f"{title}, declared", annotations | {"tasks": tasks}), Scenario(f"{title}, owner", annotations)]


TF = {"plugins": "tensorflow", "tasks": "ps=2,worker=16,chief=1"}
TORCH = {"plugins": "pytorch", "tasks": "master=1,worker=16"}
OPA_SCENARIOS = [
    *_build_declared_and_owner_scenarios("TensorFlow", TF["tasks"], plugins="tensorflow"),
    *_build_declared_and_owner_scenarios("PyTorch", TORCH["tasks"], plugins="pytorch"),
    *_build_declared_and_owner_scenarios("Elastic", "worker=16", elastic="2:32"),
    Scenario("TensorFlow, 40 KB pod", TF, LARGE),
    Scenario("PyTorch, 40 KB pod", TORCH, LARGE),
    Scenario("TensorFlow, 1,033 peers", {"plugins": "tensorflow", "tasks": "ps=8,worker=1024,chief=1"}),
]
PLUGIN_SCENARIOS = [
    *(
        Scenario(f"PyTorch, {n:,} pods", {"plugins": "pytorch", "tasks": f"worker={n}"}, size=min(n, 16))
        for n in (2, 100_000)
    ),
    *(
        Scenario(plugin, {"plugins": plugin})
        for plugin in ("env", "svc", "ssh", "mpi", "ray", "hcclrank", "jax", "xgboost", "paddle", "vllm", "sglang")
    ),
]


def _build_command_scenario(title, *command):
    [container] = ORDINARY["containers"]
    return Scenario(title, {"plugins": "pytorch"}, ORDINARY | {"containers": [container | {"command": list(command)}]})


_LONG_SCRIPT = "".join(
    f'[ -e "$DATA/shard-{n:04}" ] || echo "shard {n:04} is missing" | tee -a log\n' for n in range(290)
)
# The first needs no flags.
COMMAND_SCENARIOS = [
    _build_command_scenario("torchrun", "torchrun", "train.py"),
    _build_command_scenario("accelerate launch", "accelerate", "launch", "train.py"),
    _build_command_scenario("deepspeed, with its host file", "deepspeed", "train.py"),
    _build_command_scenario(
        "A short script with accelerate launch", "sh", "-c", "cd /src\nexec accelerate launch train.py"
    ),
    _build_command_scenario("A script of 20 KB with torchrun", "sh", "-c", f"{_LONG_SCRIPT}exec torchrun train.py"),
    _build_command_scenario(
        "A script of 20 KB with accelerate launch", "sh", "-c", f"{_LONG_SCRIPT}exec accelerate launch train.py"
    ),
]
