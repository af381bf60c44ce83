"""Converts a Trainer runtime's `mlPolicy` to the plugin, sizes and variables of its framework."""

from collections.abc import Callable
from typing import NamedTuple

from rankwire.annotations.pod import CONTAINERS
from rankwire.convert.job import Task, TrainingJob
from rankwire.convert.sources.fields import FieldReader
from rankwire.convert.sources.mpi import ROOT_SSH_DIRECTORY, MpiConfig, configure_mpi, preserve_open_mpi_env
from rankwire.convert.templates import add_annotations
from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.names import parse_unsigned_int
from rankwire.kube.pod import Json
from rankwire.plugins.accelerators import parse_quantity_ceiling
from rankwire.refusal import Refusal, format_names

# Trainer's name for both the training replicated job and its container.
NODE = "node"
_PORT = 29500
_TORCH_ENV = frozenset({"PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK", "PET_MASTER_ADDR", "PET_MASTER_PORT"})


class TrainerConfig(NamedTuple):
    """The settings in a TrainJob's `spec.trainer`."""

    main_task: Task
    tasks: list[Task]  # all tasks except the initializers
    node_count: int  # 0 for the runtime's default
    processes_per_node: object
    # Applies `env` and `resourcesPerNode` to a task other than `main_task`.
    apply_node_patch: Callable[[Task], None]


def apply_ml_policy(job: TrainingJob, policy: FieldReader, trainer: TrainerConfig) -> None:
    """Configure the plugin for the framework in `policy`. Without one, `env` still provides indexes and addresses."""
    if policy.read_field("flux", Json) is not None:
        raise Refusal(
            "the runtime sets mlPolicy.flux, but rankwire does not install and start Flux as Trainer does; "
            "use an MPI runtime"
        )
    for task in trainer.tasks:
        task.plugins = {"env": []}
    if (mpi_policy := policy.read_field("mpi", Json)) is not None:
        _apply_mpi_policy(job, FieldReader("mlPolicy.mpi", mpi_policy, job.notes), trainer)
        return
    task = trainer.main_task
    task.pod_count = trainer.node_count * task.job_count or task.pod_count
    flags = [f"--port={_PORT}"]
    if len(job.tasks) > 1:
        flags.append(f"--worker={task.name}")
    if (torch_policy := policy.read_field("torch", Json)) is not None:
        _apply_torch_policy(job, FieldReader("mlPolicy.torch", torch_policy, job.notes), trainer=trainer, flags=flags)
    elif policy.read_field("jax", Json) is not None:
        task.plugins = {"jax": flags}
        task.overridden_env |= {"JAX_NUM_PROCESSES", "JAX_PROCESS_ID", "JAX_COORDINATOR_ADDRESS"}
    elif policy.read_field("xgboost", Json) is not None:
        task.plugins = {"xgboost": flags}
        task.overridden_env |= {"DMLC_TRACKER_URI", "DMLC_TRACKER_PORT", "DMLC_TASK_ID", "DMLC_NUM_WORKER"}
        if (gpu_count := _count_gpus(task)) > 1:  # Trainer counts one worker for each GPU
            task.preserve_env(DMLC_NUM_WORKER=str(task.pod_count * gpu_count))


def _get_resource_quantity(task: Task, predicate: Callable[[str], bool]) -> int:
    """Return the quantity of the first resource whose name matches `predicate`. Like Trainer, prefer requests."""
    resources = get_nested_map(task.configured_containers[0], "resources")
    for section in ("requests", "limits"):
        for name, value in get_nested_map(resources, section).items():
            if predicate(name) and (quantity := parse_quantity_ceiling(value)):
                return quantity
    return 0


def _count_gpus(task: Task) -> int:
    return _get_resource_quantity(task, lambda name: "gpu" in name.lower())


def _apply_torch_policy(job: TrainingJob, policy: FieldReader, *, trainer: TrainerConfig, flags: list[str]) -> None:
    task = trainer.main_task
    runtime_default = policy.read_field("numProcPerNode", object)
    processes_per_node = trainer.processes_per_node or runtime_default or "auto"
    if processes_per_node == "cpu" or (processes_per_node == "auto" and not _count_gpus(task)):
        processes_per_node = _get_resource_quantity(task, lambda name: name == "cpu") or 1
    task.plugins = {"pytorch": [*flags, f"--nproc-per-node={processes_per_node}"]}
    task.overridden_env |= _TORCH_ENV
    for target in decode_as((policy.read_field("envInjection", Json) or {}).get("targets", []), list[Json]):
        if target.get("jobName") == task.name:
            container_names = [task.container_name or NODE, *decode_as(target.get("containerNames", []), list[str])]
            add_annotations(task.template, {CONTAINERS: ",".join(dict.fromkeys(container_names))})
        else:
            job.problems.append(
                f"{policy.path}.envInjection targets the job {format_names([target.get('jobName')])}, "
                "whose pods have no rank and so no torchrun variables; remove that target"
            )
    policy.report_unread_fields()


def _apply_mpi_policy(job: TrainingJob, policy: FieldReader, trainer: TrainerConfig) -> None:
    launcher = job.find_task("launcher") or trainer.main_task
    workers = [task for task in trainer.tasks if task is not launcher]
    runtime_slots = policy.read_count("numProcPerNode", 1)
    slots = parse_unsigned_int(str(trainer.processes_per_node))
    slots = slots or (runtime_slots if runtime_slots > 1 else _count_gpus(trainer.main_task)) or 1
    config = MpiConfig(
        slots=slots,
        ssh_directory=policy.read_field("sshAuthMountPath", str) or ROOT_SSH_DIRECTORY,
        ssh_secret_name=f"{job.name}-mpi-ssh-auth",
        is_launcher_worker=bool(policy.read_field("runLauncherAsNode", bool)),
        is_hydra=(policy.read_field("mpiImplementation", str) or "OpenMPI") != "OpenMPI",
    )
    if (node_task := job.find_task(NODE)) and node_task is not launcher:
        if trainer.node_count:
            worker_count = trainer.node_count - 1 if config.is_launcher_worker else trainer.node_count
            node_task.pod_count = node_task.job_count * max(worker_count, 1)
        if config.is_launcher_worker:
            trainer.apply_node_patch(node_task)
    if launcher.pod_count > 1:
        job.problems.append(
            f"task {launcher.name} has {launcher.pod_count} pods, and each would run mpirun; set mlPolicy.numNodes to 1"
        )
    if not config.is_hydra:
        preserve_open_mpi_env(launcher, config.slots)
    declared_ends_with = job.ends_with
    configure_mpi(job, config, launcher=launcher, workers=workers)
    job.ends_with = declared_ends_with or job.ends_with
    job.removed_resources[f"{job.name}-mpi-hostfile"] = (
        "was Trainer's ConfigMap; remove the reference, and read /etc/mpi/hostfile"
    )
    policy.report_unread_fields()
