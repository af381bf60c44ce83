"""Reproduces the launcher and worker configuration of Kubeflow's three MPI operators."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from rankwire.convert.commands import format_command, has_sshd
from rankwire.convert.job import Task, TrainingJob
from rankwire.convert.plugins import NO_WAIT_FLAG
from rankwire.convert.templates import add_annotations, get_all_containers, mount_volume
from rankwire.kube.decode import get_nested_map
from rankwire.kube.pod import Json

ROOT_SSH_DIRECTORY = "/root/.ssh"
SSH_RETRY_OPTION = "-o ConnectionAttempts=10"

_MPI_CONFIG_DIRECTORY = "/etc/mpi"
_OPERATOR_KEY_VOLUMES = ("ssh-auth", "mpi-ssh-auth")  # of mpi-operator and Trainer
_SERVER_PORT_PATTERN = re.compile(
    r"""\bsshd\b[^;&|\n]*?\s(?:-[a-zA-Z]*p\s*|-o\s*["']?Port[= ])(\d{1,5})\b|\bPort (\d{1,5})\b"""
)
_CLIENT_PORT_PATTERN = re.compile(
    r"""(?:(?:rsh|ssh)_args[ ="']+-p|--ssh-port|\bhorovodrun\b[^.;\n]*? -p)[ =]?(\d{1,5})\b"""
)
_SSH_SETUP_PATTERN = re.compile(
    r"id_rsa|ssh_config|(?:rsh|ssh)_agent|/etc/passwd|uid_entrypoint|install .*\b(?:open)?ssh\b"
)
# This has no rankwire.io prefix, because it only stores a script for the downward API to project.
_DISCOVERY_ANNOTATION = "discover-hosts"
# Above this pod count, a host list could exceed the size limit of an environment variable.
_MAX_PODS_IN_HOSTS_ENV = 1000


@dataclass
class MpiConfig:
    """The MPI settings of a source job."""

    slots: int
    ssh_directory: str = ROOT_SSH_DIRECTORY
    is_launcher_worker: bool = False
    # Intel MPI and MPICH use Hydra's `host:slots` host file format. Open MPI uses `host slots=N`.
    is_hydra: bool = False
    port: int | None = None
    ssh_secret_name: str = ""  # the Secret that the operator created
    # A command that prints the host file in the format of Horovod's discovery script, or None if there was no script.
    discovery_command: str | None = None


def configure_mpi(job: TrainingJob, config: MpiConfig, *, launcher: Task, workers: Sequence[Task]) -> None:
    """Add the `mpi` plugin to `launcher` and `workers`, and mount the operator's /etc/mpi files in `launcher`."""
    master_name = launcher.name
    worker_names = [task.name for task in workers]
    if config.is_launcher_worker:
        master_name = ""
        worker_names.insert(0, launcher.name)
    mpi_flags = [f"--master={master_name}", f"--worker={','.join(worker_names)}", f"--slots={config.slots}"]
    if port := config.port or _find_ssh_port(launcher, workers):
        mpi_flags.append(f"--port={port}")
    svc_flags = ["--disable-network-policy"]  # the operators created no NetworkPolicy
    if job.pod_count > _MAX_PODS_IN_HOSTS_ENV:
        svc_flags.append("--inject-hosts-env=false")
    plugins = {"mpi": mpi_flags, "svc": svc_flags}
    if config.ssh_directory != ROOT_SSH_DIRECTORY:
        plugins["ssh"] = [f"--ssh-key-file-path={config.ssh_directory}"]
    for task in (launcher, *workers):
        task.plugins = plugins
        _drop_ssh_key_volumes(job, task, config)
        _drop_operator_key_mounts(task, config)
    if workers and _has_custom_ssh_setup(launcher, config):
        launcher.plugins = plugins | {"mpi": [*mpi_flags, NO_WAIT_FLAG]}
        job.notes.append(
            f"task {launcher.name} configures SSH itself, so rankwire cannot wait for the workers and sets "
            f"{NO_WAIT_FLAG}"
        )
    _mount_host_files(job, launcher, config)
    job.ends_with = [launcher.name]


def preserve_open_mpi_env(launcher: Task, slots: int) -> None:
    """Record the four Open MPI variables that mpi-operator and Trainer set on `launcher`. The plugin sets two."""
    launcher.overridden_env |= {"OMPI_MCA_orte_default_hostfile", "OMPI_MCA_orte_keep_fqdn_hostnames"}
    launcher.preserve_env(OMPI_MCA_plm_rsh_args=SSH_RETRY_OPTION, OMPI_MCA_orte_set_default_slots=str(slots))


def _drop_ssh_key_volumes(job: TrainingJob, task: Task, config: MpiConfig) -> None:
    """Remove volumes of the operator's SSH Secret from `task`, if the plugin mounts its keys at the same path."""
    job.removed_resources[config.ssh_secret_name] = (
        "was the operator's Secret with the SSH keys; remove the reference, and read the keys at sshAuthMountPath"
    )
    spec = task.template["spec"]
    for volume in list(spec.get("volumes", ())):
        if get_nested_map(volume, "secret").get("secretName") != config.ssh_secret_name:
            continue
        mounts = [
            (container, mount)
            for container in get_all_containers(task.template)
            for mount in container.get("volumeMounts", ())
            if mount.get("name") == volume.get("name")
        ]
        if all(mount.get("mountPath") == config.ssh_directory for _, mount in mounts):
            spec["volumes"].remove(volume)
            for container, mount in mounts:
                container["volumeMounts"].remove(mount)
            job.notes.append(f"task {task.name}: the job's generated SSH keys replace Secret {config.ssh_secret_name}")


def _drop_operator_key_mounts(task: Task, config: MpiConfig) -> None:
    """Remove the mounts of the operator's key volume at the path where the plugin mounts its keys."""
    spec = task.template["spec"]
    volume_names = set(_OPERATOR_KEY_VOLUMES).difference(volume.get("name") for volume in spec.get("volumes", ()))
    # With several containers, the plugin is restricted to the one that the operator configured.
    has_one_container = len(spec["containers"]) == 1
    for container in get_all_containers(task.template) if has_one_container else task.configured_containers:
        for mount in list(container.get("volumeMounts", ())):
            if mount["name"] in volume_names and mount.get("mountPath") == config.ssh_directory:
                container["volumeMounts"].remove(mount)


def _find_ssh_port(launcher: Task, workers: Sequence[Task]) -> int | None:
    """Find the SSH port in the commands and probes. Return None if only the image's SSH configuration sets it."""
    for worker in workers:
        container = worker.configured_containers[0]
        if ports := _SERVER_PORT_PATTERN.findall(format_command(container)):
            return int("".join(ports[-1]))  # the last match, as in sed's `s/Port 22/Port 2222/`
        probe_port = get_nested_map(container, "readinessProbe", "tcpSocket").get("port")
        if isinstance(probe_port, int) and has_sshd(container):
            return probe_port
    match = _CLIENT_PORT_PATTERN.search(format_command(launcher.configured_containers[0]))
    return int(match[1]) if match else None


def _has_custom_ssh_setup(launcher: Task, config: MpiConfig) -> bool:
    """Return whether `launcher` configures SSH in its command, so that `ssh` in an init container cannot log in."""
    is_default_directory = posixpath.basename(config.ssh_directory.rstrip("/")) == ".ssh"
    command = format_command(launcher.configured_containers[0])
    return not is_default_directory or bool(_SSH_SETUP_PATTERN.search(command))


def _mount_host_files(job: TrainingJob, launcher: Task, config: MpiConfig) -> None:
    container = launcher.configured_containers[0]
    if any(mount.get("mountPath") == _MPI_CONFIG_DIRECTORY for mount in container.get("volumeMounts", ())):
        return
    hostfile = {"key": "hydra-hosts" if config.is_hydra else "hostfile", "path": "hostfile"}
    sources: list[Json] = [{"configMap": {"name": f"{job.name}-mpi", "items": [hostfile]}}]
    if config.discovery_command:
        script = f"#!/bin/sh\n{config.discovery_command} {_MPI_CONFIG_DIRECTORY}/hostfile\n"
        add_annotations(launcher.template, {_DISCOVERY_ANNOTATION: script})
        field_ref = {"fieldPath": f"metadata.annotations['{_DISCOVERY_ANNOTATION}']"}
        item = {"path": "discover_hosts.sh", "mode": 0o555, "fieldRef": field_ref}
        sources.append({"downwardAPI": {"items": [item]}})
        if "discover_hosts.sh" in format_command(container):
            job.notes.append("discover_hosts.sh now lists every worker, running or not, and the job cannot be resized")
    volume = {"name": "mpi-job-config", "projected": {"sources": sources}}
    mount_volume(launcher.template, volume, containers=[container], mount_path=_MPI_CONFIG_DIRECTORY)
