"""The rendezvous configuration of an elastic PyTorch job."""

from collections.abc import Iterator
from typing import NamedTuple

from rankwire.annotations.elastic import ElasticPolicy
from rankwire.plugins import (
    POD_IP,
    CommandLine,
    ListenPort,
    PluginContext,
    Pod,
    PodConfig,
    Refusal,
    Roles,
    Task,
    Value,
    quote,
)

# torch times out after about two minutes if the host has not started, and an image pull can take longer.
_READ_TIMEOUT_SECONDS = "600"
_METRICS_WARNING = "metrics has no effect; use a HorizontalPodAutoscaler to scale the job"


class _HostPod(NamedTuple):
    """The pod of the job that hosts the rendezvous."""

    task: Task
    pod_index: int


class Rendezvous:
    """The variables through which the torchrun agents of an elastic job find each other."""

    def __init__(self, context: PluginContext, policy: ElasticPolicy, roles: Roles, *, default_port: int) -> None:
        job = context.job
        self._policy = policy
        self._annotation = context.annotations.elastic_annotation
        self.min_replicas, self.max_replicas = policy.get_bounds(roles.pods)
        self._validate_reachability(roles.pods)
        self._host = None if job.is_unindexed else _find_host_pod(policy.rdzv_host, roles, job.namespace)
        self.host_key = (self._host.task.name, self._host.pod_index) if self._host else None
        self.is_joined_by_script = context.annotations.is_from_flyte  # Flyte starts the torchrun agent in-process
        self.policy_warnings = (f"{self._annotation}: {_METRICS_WARNING}",) if policy.metrics else ()
        address = self._host.task.get_address(self._host.pod_index) if self._host else policy.rdzv_host
        port = policy.rdzv_port or default_port
        self._listen_port = ListenPort(port)
        self._common_env: dict[str, Value] = {
            "PET_NNODES": f"{self.min_replicas}:{self.max_replicas}",
            "PET_RDZV_BACKEND": policy.backend,
            "PET_RDZV_ENDPOINT": f"[{address}]:{port}" if ":" in address else f"{address}:{port}",
            "PET_RDZV_ID": policy.rdzv_id or f"{job.namespace}.{job.name}",
            "PET_MAX_RESTARTS": str(policy.max_restarts),
            # Otherwise running agents keep the previous store's address, and a joining pod blocks all of them.
            "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",
        }
        if policy.standalone:
            self._common_env["PET_STANDALONE"] = "1"
        self._host_conf = self._format_conf(is_host=True)
        self._client_conf = self._format_conf(is_host=False)

    @property
    def assigns_host(self) -> bool:
        """Whether each pod receives `is_host`. torch's host detection depends on DNS in the pod's first second."""
        return self._host is not None and self._policy.backend == "c10d"

    def configure_pod(self, task: Task, index: int, pod: Pod) -> PodConfig:
        """Return the rendezvous variables and ports for `pod`, which is pod `index` of `task`."""
        if index >= task.size:
            self._validate_reachability(index + 1)
        is_host = (task.name, index) == self.host_key
        env = self._common_env.copy()
        if is_host and self.assigns_host and (self.is_joined_by_script or _is_flyte_pod(pod)):
            # Flyte ignores is_host. It hosts only if the endpoint is local, and the pod's name may not resolve yet.
            env["PET_RDZV_ENDPOINT"] = f"localhost:{self._listen_port.port}"
        if conf := self._host_conf if is_host else self._client_conf:
            env["PET_RDZV_CONF"] = conf
        env["PET_LOCAL_ADDR"] = task.get_address(index) if self._host else POD_IP
        return PodConfig(env, ports=(self._listen_port,) if is_host else ())

    def get_torchrun_options(self) -> set[tuple[str, str]]:
        """Return the torchrun options, with their values, that are equivalent to the variables of every pod."""
        variables = {name: value for name, value in self._common_env.items() if name.startswith("PET_")}
        options = {(name.removeprefix("PET_").lower(), str(value)) for name, value in variables.items()}
        if self.min_replicas == self.max_replicas:
            options.add(("nnodes", str(self.min_replicas)))
        return options

    def get_warnings(self) -> Iterator[str]:
        """Yield a warning if the store is external and `rdzvId` is not set."""
        if self._host is None and not self._policy.rdzv_id and not self._policy.is_host_loopback:
            yield (
                f"{self._annotation}: the store on rdzvHost {quote(self._policy.rdzv_host)} outlives the job and "
                "records the rendezvous as closed, so a second run with the same job name would fail; "
                "set a unique rdzvId for each run"
            )

    def _validate_reachability(self, pod_count: int) -> None:
        """Refuse a policy that confines the rendezvous to one pod if `pod_count` is above 1."""
        if pod_count > 1 and self._policy.standalone:
            raise Refusal(
                f"{self._annotation}: standalone is true, so each of the job's {pod_count} pods would train alone; "
                "remove standalone"
            )
        if pod_count > 1 and self._policy.is_host_loopback:
            raise Refusal(
                f"{self._annotation}: rdzvHost {quote(self._policy.rdzv_host)} is a loopback address, so each of the "
                f"job's {pod_count} pods would connect only to itself; remove rdzvHost, or set a host that all pods "
                "can reach"
            )

    def _format_conf(self, *, is_host: bool) -> str:
        conf = {entry.key: entry.value for entry in self._policy.rdzv_conf}
        if self.assigns_host:
            conf.setdefault("is_host", "1" if is_host else "0")
            conf.setdefault("read_timeout", _READ_TIMEOUT_SECONDS)
        return ",".join(f"{key}={value}" for key, value in conf.items())


def _is_flyte_pod(pod: Pod) -> bool:
    words = (*CommandLine.from_container(container).words for container in pod.spec.containers or ())
    return any("pyflyte-" in word for word in words)


def _find_host_pod(rdzv_host: str, roles: Roles, namespace: str) -> _HostPod | None:
    """Return the job's pod that `rdzv_host` names, with or without a domain, or None for an external host."""
    if not rdzv_host:
        return _HostPod(roles.leader, 0)
    hostname, *domain = rdzv_host.lower().rstrip(".").split(".")
    for task in roles.tasks:
        index = task.find_index(hostname)
        if index is not None and domain[:3] == [task.subdomain, namespace, "svc"][: len(domain)]:
            return _HostPod(task, index)
    return None
