"""The assignment of a job's tasks to a plugin's roles, and the resulting ranks."""

from collections.abc import Collection, Mapping

from rankwire.refusal import Refusal, format_names, quote
from rankwire.workloads.job import Job, Task

# Task names that conventionally identify a job's leader.
LEADER_TASK_NAMES = ("master", "launcher", "chief", "head", "leader")
# Roles that default to the task `leader` if no task has the role's name.
_LEADER_ROLES = ("master", "chief", "head")
# Roles that cannot form a job without a training role.
_AUXILIARY_ROLES = ("ps", "evaluator")

# The task names in each role's flag, in rank order of the roles. None means that the flag is not set.
type _RoleFlags = Mapping[str, tuple[str, ...] | None]


class Roles:
    """The tasks assigned to each of a plugin's roles, and the ranks of their pods."""

    def __init__(self, plugin_name: str, job: Job, role_flags: _RoleFlags) -> None:
        """Assign the nonempty tasks of `job` to the roles in `role_flags`, which lists the roles in rank order."""
        self._plugin_name = plugin_name
        nonempty_tasks = {task.name: task for task in job.tasks if task.size}
        self._roles_by_task = _assign_roles(plugin_name, nonempty_tasks, role_flags)
        self._unassigned_tasks = [task for task in nonempty_tasks.values() if task.name not in self._roles_by_task]
        self._has_template_info = any(task.has_plugins for task in job.tasks)
        self.members: dict[str, list[Task]] = {role: [] for role in role_flags}
        for task_name, role in self._roles_by_task.items():
            self.members[role].append(nonempty_tasks[task_name])
        self.tasks = [*tasks for tasks in self.members.values()]
        self.pods = 0  # the total pod count of `tasks`
        self._first_ranks: dict[str, int] = {}
        for task in self.tasks:
            self._first_ranks[task.name] = self.pods
            self.pods += task.size
        if self._unassigned_tasks:
            self._validate_role_assignments(job, role_flags)

    @property
    def leader(self) -> Task:
        """The task whose first pod has rank 0."""
        if not self.tasks:
            raise Refusal(f"no task has a role in {self._plugin_name}; {self._format_assignment_hint()}")
        return self.tasks[0]

    def get_role(self, task: Task) -> str:
        """Return the role of `task`, or raise `Refusal` if the task has none."""
        if task.name not in self._roles_by_task:
            raise self._build_missing_role_refusal(task)
        return self._roles_by_task[task.name]

    def get_rank(self, task: Task, index: int) -> int:
        """Return the rank of pod `index` of `task`, or raise `Refusal` if the task has no role."""
        if task.name not in self._first_ranks:
            raise self._build_missing_role_refusal(task)
        return self._first_ranks[task.name] + index

    def get_index_in_role(self, task: Task, index: int) -> int:
        """Return the index of pod `index` of `task` among all pods with the same role."""
        first_task = self.members[self.get_role(task)][0]
        return self.get_rank(task, index) - self._first_ranks[first_task.name]

    def count_pods(self, role: str) -> int:
        return sum(task.size for task in self.members[role])

    def list_addresses(self, role: str) -> list[str]:
        return [*task.list_addresses() for task in self.members[role]]

    def format_exclusion_flags(self, excluded_names: Collection[str]) -> str:
        """Return role flags that assign every task with the plugin except `excluded_names`, or "" if none can."""
        current = {role: [task.name for task in tasks] for role, tasks in self.members.items()}
        desired = {role: [name for name in names if name not in excluded_names] for role, names in current.items()}
        default_role = "worker" if "worker" in desired else list(desired)[-1]
        desired[default_role] += [task.name for task in self._find_candidates() if task.name not in excluded_names]
        if not any(names for role, names in desired.items() if role not in _AUXILIARY_ROLES):
            return ""
        return " ".join(
            f"--{role}={','.join(names)}"
            for role, names in desired.items()
            if names != current[role] or (role == default_role and not names)
        )

    def _validate_role_assignments(self, job: Job, role_flags: _RoleFlags) -> None:
        """Refuse a flag that names an unknown task, and an empty worker role, when some task is unassigned."""
        declared_names = {task.name for task in job.tasks}
        candidates = self._find_candidates() or self._unassigned_tasks
        for role, task_names in role_flags.items():
            for name in task_names or ():
                if name != role and name not in declared_names:
                    raise Refusal(
                        f"--{role} of {self._plugin_name} names {quote(name)}, which is not a task of the job; "
                        f"use one of {format_names(task.name for task in candidates)}"
                    )
        if "worker" in role_flags and not self.members["worker"] and role_flags["worker"] != ():
            raise Refusal(
                f"the job has no workers for {self._plugin_name}, and task {candidates[0].name} has no role; "
                f"{self._format_assignment_hint()}"
            )

    def _find_candidates(self) -> list[Task]:
        """Return the unassigned tasks whose pods select, or may select, the plugin."""
        return [task for task in self._unassigned_tasks if task.has_plugins or not self._has_template_info]

    def _build_missing_role_refusal(self, task: Task) -> Refusal:
        return Refusal(
            f"task {task.name} has no role in {self._plugin_name}; {self._format_assignment_hint()}, "
            f"or remove {self._plugin_name} from task {task.name}"
        )

    def _format_assignment_hint(self) -> str:
        excluded_names = [task.name for task in self.tasks if self._has_template_info and not task.has_plugins]
        if not (flags := self.format_exclusion_flags(excluded_names)):
            return f"add {self._plugin_name} to a training task, and name that task in --worker"
        hint = f"set the {self._plugin_name} flag {flags} on every task that has the plugin"
        return hint if self._has_template_info else f"{hint}, omitting from the flag any task without the plugin"


def _assign_roles(plugin_name: str, nonempty_tasks: Mapping[str, Task], role_flags: _RoleFlags) -> dict[str, str]:
    """Return the role of each task by task name: from `role_flags` first, then from the default task names."""
    roles_by_task: dict[str, str] = {}
    for role, task_names in role_flags.items():
        for name in task_names or ():
            if name in nonempty_tasks and roles_by_task.setdefault(name, role) != role:
                raise Refusal(
                    f"task {name} is in both --{roles_by_task[name]} and --{role} of {plugin_name}; "
                    "assign the task to one role"
                )
    for role, task_names in role_flags.items():
        name = "leader" if role in _LEADER_ROLES and role not in nonempty_tasks else role
        if task_names is None and name in nonempty_tasks:
            roles_by_task.setdefault(name, role)
    if len(nonempty_tasks) == 1 and role_flags.get("worker", ()) is None:
        roles_by_task.setdefault(next(iter(nonempty_tasks)), "worker")
    return roles_by_task
