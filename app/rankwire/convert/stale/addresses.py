"""Rewrites old pod hostnames in strings, whether they are literal or built from placeholders."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from rankwire.convert.inputs import can_share_namespace
from rankwire.convert.job import Task
from rankwire.convert.layout import Layout
from rankwire.convert.stale.hostnames import HOSTNAME_EXPRESSION
from rankwire.convert.stale.scope import Scope
from rankwire.kube.names import parse_unsigned_int
from rankwire.refusal import format_names

# An expression that a shell, Kubernetes, Python or printf expands at run time.
_PLACEHOLDER = r"\$\{\w+\}|\$\(\w+\)|\$\w+|\{\w*\}|\{\d+\.\.\d+\}|%[dsg]"
_DNS_LABEL = rf"(?:{_PLACEHOLDER}|[a-z0-9])(?:{_PLACEHOLDER}|[-a-z0-9])*+"
# A DNS name starts at a word boundary, after the `:-` of a shell default value, or after an escaped newline.
_DNS_NAME_PATTERN = re.compile(
    rf"(?:(?<![\w.\\-])|(?<=:-)|(?<=\\n))(?P<hostname>{_DNS_LABEL})(?P<domain>(?:\.{_DNS_LABEL})*+)(?!\w)"
)
_is_placeholder = re.compile(_PLACEHOLDER).fullmatch
_STATEMENT_END_PATTERN = re.compile(r"[;\n]|&&|\|\|")
_COMPARISON_BEFORE_PATTERN = re.compile(r"""(?:\s=|==|!=|=~|\bin|\bgrep(?: -\w+)*|\bstartswith\()\s*["'^*]*$""")
_COMPARISON_AFTER_PATTERN = re.compile(r"""["'*]*\s*(?:=\s|==|!=|in\b)""")
_HOSTNAME_CASE_PATTERN = re.compile(rf"\bcase\s+\S*(?:{HOSTNAME_EXPRESSION})")
# An option or variable whose value is a directory or a run name, and so must not be rewritten.
_NON_HOST_OPTION_PATTERN = re.compile(
    r"""(?:dir|path|file|folder|output|prefix|(?:run|exp\w*|wandb|project)[-_](?:name|id))(?:[= ]["']?|\]\.value)$""",
    re.IGNORECASE,
)
_CONTEXT_LENGTH = 200


class _HostnameKey(NamedTuple):
    """The prefix of a task's old hostnames, and the number of indexes that follow the prefix."""

    prefix: str
    index_count: int


class _TaskHostnames(NamedTuple):
    """The mapping from the old to the new hostnames of one task."""

    layout: Layout
    task: Task

    @property
    def key(self) -> _HostnameKey:
        if self.task.old_hostname:
            return _HostnameKey(self.task.old_hostname, 0)
        return _HostnameKey(self.layout.get_old_prefix(self.task), 2 if self.layout.job.operator.uses_jobset else 1)

    def translate_indexes(self, indexes: list[str]) -> str | None:
        """Return the new hostname for the old `indexes`, or None if that needs arithmetic on a placeholder."""
        layout, task = self
        if not indexes:
            return layout.get_hostname(task, 0)
        if not layout.has_new_hostnames(task):
            return "-".join((layout.get_old_prefix(task), *indexes))
        *job_indexes, pod_index = map(parse_unsigned_int, indexes)
        if pod_index is not None and None not in job_indexes:
            return layout.get_hostname(task, sum(index or 0 for index in job_indexes) * task.pods_per_job + pod_index)
        if task.job_count == 1 and layout.is_index_preserved(task) and job_indexes in ([], [0]):
            return layout.get_hostname(task, 0).removesuffix("0") + indexes[-1]
        return None


class AddressRewriter:
    """An index of the old hostnames of all converted jobs."""

    def __init__(self, layouts: Iterable[Layout]) -> None:
        self._by_key: dict[_HostnameKey, dict[str | None, _TaskHostnames]] = {}
        for layout in layouts:
            for task in layout.job.tasks:
                hostnames = _TaskHostnames(layout, task)
                self._by_key.setdefault(hostnames.key, {})[layout.job.namespace] = hostnames

    def rewrite_text(self, scope: Scope, path: str, text: str) -> str:
        """Return `text` with the new pod addresses, and report each rewrite or problem to `scope` under `path`."""
        return _DNS_NAME_PATTERN.sub(lambda match: self._rewrite_name(scope, path, match), text)

    def _rewrite_name(self, scope: Scope, path: str, match: re.Match[str]) -> str:
        old_name = match[0]
        segments = match["hostname"].split("-")
        domain = match["domain"].split(".")[1:]
        if _is_path_component(match, domain):
            return old_name
        is_prefix_unknown = False
        if scope.layout and _is_placeholder(segments[0]):
            is_prefix_unknown = _get_variable_name(segments[0]) not in scope.job_name_variables
            segments[0] = scope.layout.job.name
        hostnames, indexes = self._find_task(scope, segments, domain)
        if hostnames is None or (not domain and _NON_HOST_OPTION_PATTERN.search(_get_statement_prefix(match) or path)):
            return old_name
        if not domain and "kubectl" in _get_statement_prefix(match):
            scope.add_problem(
                path, f"kubectl is passed {old_name}, but a Job's pods have random names; select the pod by label"
            )
            return old_name
        is_comparison = not domain and _is_compared_with_hostname(match)
        is_ambiguous = is_prefix_unknown or ("" in indexes and not is_comparison)
        hostname = None if is_ambiguous else hostnames.translate_indexes(indexes)
        if hostname is None:
            layout, task = hostnames
            if layout.has_new_hostnames(task) or (layout.job.operator.resolves_hostnames and not is_comparison):
                scope.add_problem(
                    path,
                    f"{format_names([match['hostname']])} seems to build the name of a pod of task {task.name}, "
                    f"whose first address is now {layout.get_hostname(task, 0)}.{layout.job.name}; "
                    "write the old names as literals, or use a variable that contains the address",
                )
            return old_name
        new_domain = [] if is_comparison else _translate_domain(hostnames, domain, scope=scope, match=match)
        if new_domain is None and "svc" in domain:
            scope.add_problem(
                path,
                f"{format_names([old_name])} names a pod in an unknown Service; "
                f"use {hostname}.{hostnames.layout.job.name}",
            )
        new_name = old_name if new_domain is None else ".".join((hostname, *new_domain))
        if new_name != old_name:
            scope.add_note(path, f"{old_name[:_CONTEXT_LENGTH]} is now {new_name[:_CONTEXT_LENGTH]}")
        return new_name

    def _find_task(
        self, scope: Scope, segments: list[str], domain: list[str]
    ) -> tuple[_TaskHostnames | None, list[str]]:
        """Find the task whose old hostnames match `segments`. Return it with the trailing index segments."""
        for index_count in range(min(len(segments), 3)):
            prefix_length = len(segments) - index_count
            prefix = "-".join(segments[:prefix_length])
            indexes = segments[prefix_length:]
            if not all(not index or index.isdigit() or _is_placeholder(index) for index in indexes):
                break
            keys = [_HostnameKey(prefix, index_count)]
            if indexes == [""]:  # `train-node-` may be followed by one index or by two
                keys.append(_HostnameKey(prefix, 2))
            for key in keys:
                if key in self._by_key and (hostnames := self._select_by_namespace(scope, key, domain)):
                    return hostnames, indexes
        return None, []

    def _select_by_namespace(self, scope: Scope, key: _HostnameKey, domain: list[str]) -> _TaskHostnames | None:
        """Select a task with `key`: in the namespace of `domain`, else in the job or namespace of `scope`."""
        by_namespace = self._by_key[key]
        namespace = domain[domain.index("svc") - 1] if "svc" in domain[1:] else None
        if namespace and not _is_placeholder(namespace):
            return by_namespace.get(namespace) or by_namespace.get(None)
        if scope.layout:
            for task in scope.layout.job.tasks:
                if (hostnames := _TaskHostnames(scope.layout, task)).key == key:
                    return hostnames
        hostnames = by_namespace.get(scope.namespace) or by_namespace.get(None) or next(iter(by_namespace.values()))
        return hostnames if can_share_namespace(scope.namespace, hostnames.layout.job.namespace) else None


def _translate_domain(
    hostnames: _TaskHostnames, domain: list[str], *, scope: Scope, match: re.Match[str]
) -> list[str] | None:
    """Return the new DNS labels for `domain`, or None if `domain` shows that `match` is not an address."""
    job = hostnames.layout.job
    if not domain:
        return [job.name] if job.operator.resolves_hostnames else []
    prefix, separator, suffix = domain[0].partition("-")
    is_job_name = _get_variable_name(prefix) in scope.job_name_variables
    first_label = f"{job.name}{separator}{suffix}" if is_job_name else domain[0]
    # With one Service for each pod, the namespace directly followed the hostname.
    if not hostnames.task.old_subdomain:
        has_port = match.string.startswith(":", match.end())
        is_namespace = (
            domain[1:2] == ["svc"] or first_label in (job.namespace, "default") or _is_placeholder(first_label)
        )
        return [job.name, *domain] if is_namespace or (has_port and first_label != job.name) else None
    if first_label in (hostnames.task.old_subdomain, hostnames.task.legacy_subdomain):
        return domain if first_label == job.name else [job.name, *domain[1:]]
    return domain if _is_placeholder(first_label) else None


def _get_variable_name(placeholder: str) -> str:
    return placeholder.strip("$(){}") if placeholder.startswith("$") else ""


def _is_path_component(match: re.Match[str], domain: list[str]) -> bool:
    """Return whether `match` follows a slash in a file path, as opposed to a URL or bash's /dev/tcp."""
    prefix = match.string[max(match.start() - len("/dev/tcp/"), 0) : match.start()]
    return prefix.endswith("/") and not prefix.endswith(("//", "/dev/tcp/")) and "svc" not in domain


def _get_statement_prefix(match: re.Match[str]) -> str:
    return _STATEMENT_END_PATTERN.split(match.string[max(match.start() - _CONTEXT_LENGTH, 0) : match.start()])[-1]


def _is_compared_with_hostname(match: re.Match[str]) -> bool:
    prefix = _get_statement_prefix(match)
    suffix = _STATEMENT_END_PATTERN.split(match.string[match.end() : match.end() + _CONTEXT_LENGTH])[0]
    if re.search(HOSTNAME_EXPRESSION, prefix) and (
        _COMPARISON_BEFORE_PATTERN.search(prefix) or prefix.endswith(("#", "s/", "s/^"))
    ):
        return True
    if _COMPARISON_AFTER_PATTERN.match(suffix) and re.search(HOSTNAME_EXPRESSION, suffix):
        return True
    is_in_case = _HOSTNAME_CASE_PATTERN.search(
        match.string, max(match.start() - 10 * _CONTEXT_LENGTH, 0), match.start()
    )
    return bool(is_in_case and re.match(r"""["'*]*\s*[|)]""", suffix) and "$(" not in prefix.rpartition(" in")[2])
