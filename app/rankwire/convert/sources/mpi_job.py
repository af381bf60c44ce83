"""Parses Kubeflow's MPIJob: v2beta1 of mpi-operator, which uses SSH, and v1 and older, which use `kubectl exec`."""

from rankwire.convert.commands import has_sshd
from rankwire.convert.inputs import InputIndex
from rankwire.convert.job import DEFAULT_BACKOFF_LIMIT, FailurePolicy, LabelMeaning, Operator, Task, TrainingJob
from rankwire.convert.sources import kubeflow
from rankwire.convert.sources.fields import FieldReader
from rankwire.convert.sources.mpi import (
    ROOT_SSH_DIRECTORY,
    SSH_RETRY_OPTION,
    MpiConfig,
    configure_mpi,
    preserve_open_mpi_env,
)
from rankwire.convert.sources.source import Source, add_tasks, create_job
from rankwire.convert.templates import get_containers
from rankwire.kube.decode import get_nested_map
from rankwire.kube.pod import Json
from rankwire.plugins.builtin.mpi_scripts import RUN_BESIDE_SSHD, RUN_SSHD
from rankwire.plugins.config import escape_variable_references
from rankwire.refusal import Refusal, quote

_REPLICA_SPECS_KEY = "mpiReplicaSpecs"
# An unprivileged port that does not conflict with the node's sshd under hostNetwork.
_SSH_PORT = 2222
# The operator's default worker command, preceded by `mkdir` because some images lack the directory that sshd needs.
_SSHD_COMMAND = "mkdir -p /run/sshd 2>/dev/null; exec /usr/sbin/sshd -De"


def parse_job(manifest: Json, _inputs: InputIndex) -> TrainingJob:
    """Parse `manifest`. The job completes when its launcher does."""
    version = str(manifest.get("apiVersion")).partition("/")[2]
    if version == "v1alpha1":
        raise Refusal("apiVersion v1alpha1 is not supported; rewrite the MPIJob as v2beta1, with mpiReplicaSpecs")
    uses_ssh = version.startswith("v2")
    job, spec = create_job(manifest, _build_mpi_operator(manifest) if uses_ssh else kubeflow.KUBEFLOW)

    def get_defaults(replica_type: str) -> kubeflow.ReplicaDefaults:
        if replica_type == "launcher":
            return kubeflow.ReplicaDefaults(1, "OnFailure" if uses_ssh else "Never")
        return kubeflow.ReplicaDefaults(0, "Never")

    tasks = kubeflow.parse_replica_specs(job, spec, key=_REPLICA_SPECS_KEY, get_defaults=get_defaults)
    add_tasks(job, tasks, f"spec.{_REPLICA_SPECS_KEY}")
    kubeflow.validate_replica_types(job, _REPLICA_SPECS_KEY, ("launcher", "worker"))
    launcher, *workers = job.tasks
    launcher_count = launcher.pod_count if launcher.name == "launcher" else 0
    if launcher_count != 1:
        raise Refusal(f"spec.{_REPLICA_SPECS_KEY} has {launcher_count} Launcher replicas; specify exactly 1")
    kubeflow.parse_run_policy(job, spec)
    launcher.old_hostname = f"{job.name}-launcher"
    for task in job.tasks:
        task.container_name = get_containers(task.template)[0].get("name")
        task.old_subdomain = job.name
        task.legacy_subdomain = f"{job.name}-worker"  # the workers' Service up to mpi-operator 0.4
        pod_spec = task.template["spec"]
        # mpi-operator overrode the policy under hostNetwork, and `kubectl exec` needed no DNS.
        if pod_spec.get("hostNetwork") or (not uses_ssh and pod_spec.get("dnsPolicy") == "Default"):
            _use_cluster_dns(job, task)
    config = MpiConfig(spec.read_count("slotsPerWorker", 1) or 1)
    if uses_ssh:
        _parse_ssh_spec(job, spec, config)
    else:
        _parse_kubectl_exec_spec(job, spec, config)
    if not config.is_launcher_worker:
        launcher.preserve_env(NVIDIA_VISIBLE_DEVICES="", NVIDIA_DRIVER_CAPABILITIES="")
    configure_mpi(job, config, launcher=launcher, workers=workers)
    job.removed_resources[f"{job.name}-config"] = (
        "was the operator's ConfigMap; remove the reference, and read /etc/mpi/hostfile"
    )
    spec.report_unread_fields()
    return job


def _use_cluster_dns(job: TrainingJob, task: Task) -> None:
    pod_spec = task.template["spec"]
    old_policy = pod_spec.get("dnsPolicy")
    pod_spec["dnsPolicy"] = "ClusterFirstWithHostNet"
    if old_policy in ("Default", "None"):
        job.notes.append(
            f"task {task.name}: dnsPolicy is now ClusterFirstWithHostNet, not {old_policy}, so that the pods resolve"
        )


def _build_mpi_operator(manifest: Json) -> Operator:
    labels = kubeflow.LABELS | {kubeflow.JOB_ROLE_LABEL: LabelMeaning.TASK}
    if get_nested_map(manifest, "spec").get("runLauncherAsWorker"):  # worker indexes then start at 1
        labels[kubeflow.REPLICA_INDEX_LABEL] = LabelMeaning.OTHER
    return Operator("mpi-operator", labels, resolves_hostnames=True)


def _parse_ssh_spec(job: TrainingJob, spec: FieldReader, config: MpiConfig) -> None:
    launcher, *workers = job.tasks
    config.ssh_directory = spec.read_field("sshAuthMountPath", str) or ROOT_SSH_DIRECTORY
    config.is_launcher_worker = bool(spec.read_field("runLauncherAsWorker", bool))
    config.discovery_command = "sed 's/[ :].*//'"
    implementation = spec.read_field("mpiImplementation", str) or "OpenMPI"
    config.is_hydra = implementation != "OpenMPI"
    if implementation == "OpenMPI":
        preserve_open_mpi_env(launcher, config.slots)
    elif implementation == "Intel":
        launcher.overridden_env.add("I_MPI_HYDRA_HOST_FILE")
        launcher.preserve_env(I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS=SSH_RETRY_OPTION, I_MPI_PERHOST=str(config.slots))
    elif implementation == "MPICH":
        launcher.overridden_env.add("HYDRA_HOST_FILE")
        launcher.preserve_env(HYDRA_LAUNCH_EXTRA_ARGS=SSH_RETRY_OPTION)
    else:
        raise Refusal(f"spec.mpiImplementation is {quote(implementation)}; use OpenMPI, Intel or MPICH")
    if spec.read_field("launcherCreationPolicy", str) == "WaitForWorkersReady":
        launcher.depends_on = {worker.name: "Ready" for worker in workers}
    for task in job.tasks:
        # The operator ran the launcher as a Job, and a failed worker did not fail the MPIJob.
        task.failure_policy = FailurePolicy.RETRY
        if task.backoff_limit is None:
            task.backoff_limit = max(DEFAULT_BACKOFF_LIMIT, job.pod_count)
        task.preserve_env(K_MPI_JOB_ROLE=task.name)
    for worker in workers:
        container = worker.configured_containers[0]
        if not container.get("command") and not container.get("args"):
            container["command"] = ["sh", "-c", _SSHD_COMMAND]
    kubeflow.add_dns_search_domain(job)
    config.ssh_secret_name = f"{job.name}-ssh"


def _parse_kubectl_exec_spec(job: TrainingJob, spec: FieldReader, config: MpiConfig) -> None:
    launcher, *workers = job.tasks
    resource_names = [
        *get_nested_map(container, "resources", "limits") for container in get_containers(launcher.template)
    ]
    config.is_launcher_worker = any("gpu" in name for name in resource_names)
    config.discovery_command = "sed 's/ slots=/:/'"
    launcher.overridden_env |= {"OMPI_MCA_plm_rsh_agent", "OMPI_MCA_orte_default_hostfile"}
    main_container_name = spec.read_field("mainContainer", str)
    for worker in workers:
        if any(container.get("name") == main_container_name for container in get_containers(worker.template)):
            worker.container_name = main_container_name
        if not has_sshd(worker.configured_containers[0]):
            _insert_sshd(job, worker)
            config.port = _SSH_PORT
    message = "was provided by the operator; remove the reference, so that mpirun uses SSH"
    job.removed_resources |= {"/etc/mpi/kubexec.sh": message, "/opt/kube": message}
    if workers:
        job.notes.append("mpirun now connects to the workers over SSH, not kubectl exec, so both images need OpenSSH")


def _insert_sshd(job: TrainingJob, worker: Task) -> None:
    container = worker.configured_containers[0]
    security_context = get_nested_map(worker.template, "spec", "securityContext")
    security_context = security_context | get_nested_map(container, "securityContext")
    if security_context.get("runAsUser") or security_context.get("runAsNonRoot"):
        job.problems.append(
            "the workers set securityContext.runAsUser or runAsNonRoot and do not run as root, so they cannot read "
            "the keys of the sshd that replaces kubectl exec; rewrite the MPIJob as v2beta1, with sshAuthMountPath "
            "and a command that runs sshd"
        )
    # Both scripts pass the container's environment to SSH sessions, as `kubectl exec` did.
    script_arguments = ["sh", f"{ROOT_SSH_DIRECTORY}/id_rsa", str(_SSH_PORT)]
    if command := container.get("command"):
        script = RUN_BESIDE_SSHD
        script_arguments += [f"ssh://localhost:{_SSH_PORT}", *command]
    else:
        script = RUN_SSHD
        container.pop("args", None)  # the operator replaced them with `sleep`
    container["command"] = ["sh", "-c", escape_variable_references(script), *script_arguments]


SOURCE = Source("MPIJob", kubeflow.build_kubeflow_predicate("MPIJob"), parse_job)
