"""Parses Kubeflow's PyTorchJob."""

from rankwire.annotations.elastic import ElasticPolicy
from rankwire.convert.commands import format_commands, has_launcher, has_possible_launcher
from rankwire.convert.inputs import InputIndex
from rankwire.convert.job import Task, TrainingJob
from rankwire.convert.plugins import get_main_container
from rankwire.convert.sources.fields import FieldReader
from rankwire.convert.sources.kubeflow import (
    KUBEFLOW,
    NamedPort,
    build_kubeflow_predicate,
    build_port_flags,
    get_port,
    parse_common_spec,
)
from rankwire.convert.sources.source import Source, create_job
from rankwire.inprocess.launchers import TORCHRUN
from rankwire.kube.names import parse_unsigned_int
from rankwire.kube.pod import Json
from rankwire.plugins.accelerators import count_accelerators

_PORT = NamedPort("pytorchjob-port", 23456)
# The operator sets these variables only if the job has a Master.
_MASTER_ENV = frozenset(
    {"MASTER_ADDR", "MASTER_PORT", "PET_MASTER_ADDR", "PET_MASTER_PORT", "WORLD_SIZE", "RANK", "PET_NODE_RANK"}
)
# The operator sets each of these variables only if elasticPolicy has the corresponding field.
_ELASTIC_FIELDS_BY_ENV = frozendict(PET_MAX_RESTARTS="maxRestarts", PET_RDZV_ID="rdzvId", PET_RDZV_CONF="rdzvConf")


def parse_job(manifest: Json, _inputs: InputIndex) -> TrainingJob:
    """Parse `manifest`. Master pods have the lowest ranks, and their success completes the job."""
    job, spec = create_job(manifest, KUBEFLOW)
    parse_common_spec(
        job, spec, key="pytorchReplicaSpecs", default_restart_policy="OnFailure", replica_types=("master", "worker")
    )
    flags = build_port_flags(job, _PORT)
    if nproc_per_node := spec.read_field("nprocPerNode", object):
        flags.append(f"--nproc-per-node={nproc_per_node}")
    if (policy := spec.read_field("elasticPolicy", Json)) is not None:
        supported_keys = ElasticPolicy.get_field_names_by_alias().keys() - {"metrics"}
        job.elastic_policy = {key: policy.pop(key) for key in list(policy) if key in supported_keys}
        FieldReader("spec.elasticPolicy", policy, job.notes).report_unread_fields()
    spec.report_unread_fields()
    has_process_count = nproc_per_node or "nProcPerNode" in (job.elastic_policy or {})
    if not has_process_count and any(map(_has_process_per_cpu, job.tasks)):
        job.notes.append(
            "torchrun now starts one process in a pod with no accelerator, "
            "not one for each of the node's CPUs; set nprocPerNode for more"
        )
    configure_pytorch(job, flags=flags, processes_per_pod=parse_unsigned_int(str(nproc_per_node)) or 1)
    return job


def _has_process_per_cpu(task: Task) -> bool:
    """Return whether `task` ran torchrun with Kubeflow's default process count, `auto`, and no accelerators."""
    return (
        has_possible_launcher(task.template, TORCHRUN)
        and "nproc" not in format_commands(task.template)
        and not count_accelerators(get_main_container(task)).is_present
    )


def _can_read_world_size(task: Task) -> bool:
    """Return whether `task` can read the container's WORLD_SIZE, which torchrun overrides in its child processes."""
    return "WORLD_SIZE" in format_commands(task.template) or not has_launcher(task.template, TORCHRUN)


def configure_pytorch(job: TrainingJob, *, flags: list[str], processes_per_pod: int) -> None:
    """Add the `pytorch` plugin with `flags`, and the operator's variables, to a PyTorchJob or a Flyte task."""
    job.can_merge = True
    master = job.find_task("master")
    for task in job.tasks:
        task.plugins = {"pytorch": flags}
        task.preserve_env(PYTHONUNBUFFERED="1")
        task.overridden_env |= {"PET_NNODES", "PET_NPROC_PER_NODE"}
        if job.elastic_policy is not None:
            task.overridden_env |= {"PET_RDZV_ENDPOINT", "PET_RDZV_BACKEND"}
            task.overridden_env |= {name for name, key in _ELASTIC_FIELDS_BY_ENV.items() if key in job.elastic_policy}
        if not master:
            continue
        task.overridden_env |= _MASTER_ENV
        if job.elastic_policy is not None:
            task.preserve_env(MASTER_ADDR=f"{job.name}-master-0", MASTER_PORT=str(get_port(master, _PORT)))
        # Kubeflow's WORLD_SIZE counts processes, whereas rankwire's counts pods.
        if (processes_per_pod > 1 or job.elastic_policy is not None) and _can_read_world_size(task):
            task.preserve_env(WORLD_SIZE=str(job.pod_count * processes_per_pod))


SOURCE = Source("PyTorchJob", build_kubeflow_predicate("PyTorchJob"), parse_job)
