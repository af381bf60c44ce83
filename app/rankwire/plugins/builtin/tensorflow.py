"""TensorFlow's TF_CONFIG."""

import json
from collections.abc import Iterable, Mapping

from rankwire.plugins import (
    Flags,
    Lifecycle,
    ListenPort,
    Plugin,
    PluginContext,
    Pod,
    PodConfig,
    Port,
    Position,
    Refusal,
    Role,
    Roles,
    validate_variable_size,
)
from rankwire.plugins.warnings import get_shared_rank_warnings

_TRAINING_ROLES = ("ps", "worker", "chief")
_REDUCE_JOB_SIZE_HINT = "use fewer pods or a shorter job name"


class TensorFlowFlags(Flags):
    """The flags of `tensorflow`."""

    ps: Role = None
    worker: Role = None
    chief: Role = None
    evaluator: Role = None
    port: Port = 2222


class TensorFlow(Plugin[TensorFlowFlags]):
    """The plugin `tensorflow`."""

    name = "tensorflow"
    flags_model = TensorFlowFlags
    roles: Roles

    def __init__(self, context: PluginContext) -> None:
        super().__init__(context)
        role_flags = {role: getattr(self.flags, role) for role in (*_TRAINING_ROLES, "evaluator")}
        self.roles = Roles(self.name, self.job, role_flags)
        pod_counts = {role: self.roles.count_pods(role) for role in role_flags}
        for role in ("chief", "evaluator"):
            if pod_counts[role] > 1:
                raise Refusal(
                    f"tensorflow allows one {role}, but the job has {pod_counts[role]} {role} pods; "
                    f"scale the {role} task to 1"
                )
        if not pod_counts["chief"] and not pod_counts["worker"]:
            raise Refusal(
                "tensorflow needs a chief or a worker, but both roles have 0 pods; "
                "add a chief or worker task, or name an existing task in --chief or --worker"
            )
        min_bytes = sum(task.estimate_min_list_bytes() for task in self.roles.tasks)
        validate_variable_size("TF_CONFIG", min_bytes, _REDUCE_JOB_SIZE_HINT)
        self._cluster_json = ",".join(self._format_cluster_entry(role) for role in _TRAINING_ROLES if pod_counts[role])
        self._ports = (ListenPort(self.flags.port),)
        self.size_bytes = len(self._cluster_json)
        # If one pod's TF_CONFIG exceeded the limit, the other pods would wait for that pod indefinitely.
        max_bytes = max(len(self._format_tf_config(role, count - 1)) for role, count in pod_counts.items() if count)
        validate_variable_size("TF_CONFIG", max_bytes, _REDUCE_JOB_SIZE_HINT)

    def _format_cluster_entry(self, role: str) -> str:
        addresses = f':{self.flags.port}","'.join(self.roles.list_addresses(role))
        return f'"{role}":["{addresses}:{self.flags.port}"]'

    def _format_tf_config(self, role: str, index: int) -> str:
        # Under ParameterServerStrategy the chief waits for every listed task, and an evaluator runs no server.
        evaluator_entry = f",{self._format_cluster_entry(role)}" if role == "evaluator" else ""
        return f'{{"cluster":{{{self._cluster_json}{evaluator_entry}}},"task":{{"type":"{role}","index":{index}}}}}'

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        role = self.roles.get_role(position.task)
        if self.roles.pods == 1:
            return PodConfig({})
        index = self.roles.get_index_in_role(position.task, position.index or 0)
        return PodConfig({"TF_CONFIG": self._format_tf_config(role, index)}, ports=self._ports)

    def lifecycle(self) -> Lifecycle:
        """Return the completion rules. Parameter servers never exit, nor do workers that a chief coordinates."""
        task_sizes = {role: {task.name: task.size for task in tasks} for role, tasks in self.roles.members.items()}
        training_tasks = frozenset(name for role in _TRAINING_ROLES for name in task_sizes[role])
        ends_with = (task_sizes["chief"] or task_sizes["worker"]) if task_sizes["ps"] else {}
        return Lifecycle(
            ends_with=ends_with,
            stops=training_tasks if ends_with else frozenset(),
            left_to_finish=frozenset(task_sizes["evaluator"]),
            needs=training_tasks,
        )

    def warnings(self, pod: Pod) -> Iterable[str]:
        return get_shared_rank_warnings(self.name, self.get_containers(pod))

    def parse_world_size(self, env: Mapping[str, str]) -> int | None:
        try:
            cluster = json.loads(env.get("TF_CONFIG", '{"cluster":{"worker":[""]}}'))["cluster"]
            return sum(len(cluster.get(role, ())) for role in _TRAINING_ROLES)
        except ValueError, RecursionError, LookupError, TypeError, AttributeError:
            return None  # a user-defined TF_CONFIG with another structure
