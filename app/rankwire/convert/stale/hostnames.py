"""Detects code that derives its rank or role from the pod's hostname or name."""

import re
from collections.abc import Iterable, Sequence

from rankwire.convert.job import Task
from rankwire.convert.layout import Layout
from rankwire.convert.stale.scope import Scope, StringField
from rankwire.convert.templates import get_all_containers
from rankwire.kube.decode import get_nested_map
from rankwire.kube.pod import Json
from rankwire.refusal import format_names
from rankwire.workloads.adapter import COMPLETION_INDEX

# An expression for the pod's hostname. Excludes `hostname -i` and `-I`, which print IP addresses, and `hostname`
# after `--`, `_` or `.`, where it is part of an option or label name.
HOSTNAME_EXPRESSION = r"(?<![\w./-])(?:hostname\b(?! +-[iI]\b|[:=])|HOSTNAME\b|uname -n)|gethostname\(\)|/etc/hostname"

_CLOSING_DELIMITERS = r"""(?: -s)?["'`)}\]]*"""
# An operation that extracts part of a name. It directly follows the name.
_STRING_SPLIT_PATTERN = (
    rf"[#%/]|:(?:\s-?)?\d+(?::-?\d+)?\}}|{_CLOSING_DELIMITERS}"
    r"(?:\s*\|\s*(?:cut|sed|awk|rev|tr|grep -\w*o|tail -c|head -c|egrep)\b|\s*=~"
    r"|\.(?:r?split|r?partition|replace|removeprefix|endswith|startswith)\(|\[-?\d*:?-?\d*\])"
)
# The operations that extract only the last number.
_LAST_NUMBER_PATTERN = re.compile(
    rf"""\#\#\*-\}}|\#\#\*\[\^0-9\]\}}|:\s-1\}}|{_CLOSING_DELIMITERS}(?:
        \s*\|\s*(?:
            awk\s+-F\s*["']?-["']?\s+["']\{{\s*print\s+\\?\$NF
            |rev\s*\|\s*cut\s+-d\s*["']?-["']?\s+-f\s*1\b
            |e?grep\s+-\w*o\w*(?:\s+-\w+)*\s+["']?(?:\[0-9\]|\\d|\[\[:digit:\]\])\\?[*+]\$
            |sed\s+(?:-\w+\s+)*["']?s/\^?\.\*-//)
        |\s*=~\s*(?:\.\*)?-?\(\[0-9\]\+\)\$
        |\.(?:r?split|rpartition)\(["']-["'](?:,\s*1)?\)\[-1\])""",
    re.VERBOSE,
)
# The operations that only remove the domain.
_STRIP_DOMAIN_PATTERN = re.compile(
    rf"""%%?\.\*\}}|{_CLOSING_DELIMITERS}(?:\s*\|\s*cut -d ?["']?\.["']? -f ?1\b|\.split\(["']\.["']\)\[0\])"""
)
_LEADER_ADDRESS = r"\$[{(]?(?:PET_)?(?:MASTER_ADDR|COORDINATOR_ADDRESS)\b"
_FULL_LEADER_ADDRESS = rf"{_LEADER_ADDRESS}(?!%)"
_EQUALITY_OPERATOR = r"""["'`)}]*\s+(?:==?|!=)\s+["'`$({]*"""
_LEADER_COMPARISON_PATTERN = re.compile(
    rf"(?:{HOSTNAME_EXPRESSION})(?: -s)?{_EQUALITY_OPERATOR}{_FULL_LEADER_ADDRESS}"
    rf"|{_LEADER_ADDRESS}{_EQUALITY_OPERATOR}(?:{HOSTNAME_EXPRESSION})"
)
# A conditional on the hostname, including the strings that the hostname is compared with.
_HOSTNAME_TEST_PATTERN = re.compile(
    rf"\bcase\s+\S{{0,3}}(?:{HOSTNAME_EXPRESSION})(?s:.{{0,1000}}?)\besac\b"
    rf"|(?:{HOSTNAME_EXPRESSION}){_CLOSING_DELIMITERS}\s*(?:==?|!=|\|\s*e?grep(?: -\w+)*)\s[^\s;]{{1,100}}"
    r"""|["'][-\w]{1,63}["'] in [\w.]{0,20}gethostname"""
)
# The output of these commands is an IP address, so splitting it does not depend on the name that was passed.
_DNS_LOOKUP_PATTERN = re.compile(r"\b(?:getent|nslookup|dig|host|ping)\b[^;|&\n]*$")
# The text before a value that is a host's name: an option or variable such as `--host`, or a URL's scheme.
_HOST_SETTING = r"""(?i:(?:addr|address|host|endpoint|[-_]ip)(?:[= ]["']?|\]\.value )|://)"""
# The text before a value that tells peers how to reach this pod.
_ADVERTISED_SETTING = r"(?i:local[-_]addr|advertised?[-\w]{0,20}|node[-_]ip[-_]address)"
_CONTEXT_LENGTH = 200
_INDEX_VARIABLE = "JOB_COMPLETION_INDEX"
_MAX_ALIASES = 20


def check_hostname_usage(layout: Layout, task: Task, strings: Sequence[StringField]) -> None:
    """Report code in `strings` that depends on the old format of the hostnames of `task` or of the leader address."""
    hostname_patterns = [HOSTNAME_EXPRESSION, *_rewrite_pod_name_env(layout, task, strings)]
    resolves_hostnames = layout.job.operator.resolves_hostnames
    has_new_hostnames = layout.has_new_hostnames(task)
    for scope, path, text in strings:
        if resolves_hostnames and _LEADER_COMPARISON_PATTERN.search(text):
            scope.add_problem(
                path,
                "the script compares the hostname with MASTER_ADDR or COORDINATOR_ADDRESS, which now includes a "
                "domain; test the rank instead",
            )
        if (resolves_hostnames or has_new_hostnames) and _find_split_operations(text, [_LEADER_ADDRESS]):
            scope.add_problem(
                path,
                "the script parses MASTER_ADDR or COORDINATOR_ADDRESS, whose format has changed; "
                "write the pod names as literals",
            )
        if not has_new_hostnames:
            continue
        has_broken_split = any(
            not (layout.is_index_preserved(task) and _LAST_NUMBER_PATTERN.match(operation))
            for operation in _find_split_operations(text, hostname_patterns)
        )
        if has_broken_split or _has_stale_substring_test(layout, task, text):
            last_index = task.pod_count - 1
            scope.add_problem(
                path,
                f"the script parses the hostname, but {layout.get_old_hostname(task, last_index)} is now "
                f"{layout.get_hostname(task, last_index)}; read ${_INDEX_VARIABLE} instead"
                f"{layout.format_target_hint()}",
            )


def qualify_own_address(scope: Scope, task: Task, *, path: str, text: str) -> str:
    """Add the job's subdomain where `text` gives peers this pod's name, which only the operator's Services resolved."""
    if not scope.layout or not scope.layout.job.operator.resolves_hostnames:
        return text
    names = "|".join(re.escape(str(entry.get("name"))) for _, entry in _find_pod_name_env(task))
    names = f"HOSTNAME|{names}" if names else "HOSTNAME"
    own_name = rf"\$\((?:{names}|hostname)\)|\$\{{(?:{names})\}}|\$(?:{names})\b|`hostname`"
    start = "^|" if re.search(rf"{_ADVERTISED_SETTING}\]\.value$", path) else ""
    patterns = [rf"""(?:{start}{_ADVERTISED_SETTING}[= ]["']?)(?:{own_name})(?![-.\w])"""]
    if not task.old_subdomain:  # the namespace directly followed the name
        patterns.append(rf"(?:{own_name})(?=\.[^.\s]{{1,63}}\.svc\b)")
    subdomain = scope.layout.job.name
    new_text, count = re.subn("|".join(patterns), lambda match: f"{match[0]}.{subdomain}", text)
    if count:
        scope.add_note(path, f"the pod's own address now includes the subdomain {subdomain}")
    return new_text


def _find_pod_name_env(task: Task) -> list[tuple[Json, Json]]:
    """Return each `env` entry of `task` that reads `metadata.name`, after its container."""
    return [
        (container, entry)
        for container in get_all_containers(task.template)
        for entry in container.get("env", ())
        if get_nested_map(entry, "valueFrom", "fieldRef").get("fieldPath") == "metadata.name"
    ]


def _has_stale_substring_test(layout: Layout, task: Task, text: str) -> bool:
    """Return whether `text` tests the hostname for a substring that has changed, such as `*worker-0`.

    Complete hostnames have already been rewritten.
    """
    suffix = r"-\d" if layout.is_task_name_preserved(task) else r"\b"
    substring_pattern = re.compile(rf"(?<!\w)(?<!\w-){re.escape(task.old_name)}{suffix}")
    return any(substring_pattern.search(match[0]) for match in _HOSTNAME_TEST_PATTERN.finditer(text))


def _find_split_operations(text: str, name_patterns: Iterable[str]) -> list[str]:
    """Find the operations in `text` that split a match of `name_patterns`, or a variable assigned from one."""
    name_pattern = "|".join(name_patterns)
    assignment = rf"""\b(\w+) ?= ?["'`$({{]*(?:[\w.]+[.\[(]["']?)?(?:{name_pattern}){_CLOSING_DELIMITERS}(?![^\s;])"""
    aliases = sorted(set(re.findall(assignment, text)))[:_MAX_ALIASES]
    name_pattern = "|".join((name_pattern, *map(_build_variable_pattern, aliases)))
    operations = []
    for match in re.finditer(rf"(?:{name_pattern})(?={_STRING_SPLIT_PATTERN})", text):
        prefix = text[max(match.start() - _CONTEXT_LENGTH, 0) : match.start()]
        operation = text[match.end() : match.end() + _CONTEXT_LENGTH]
        is_dns_lookup = not operation.startswith(("#", "%")) and _DNS_LOOKUP_PATTERN.search(prefix)
        is_path_separator = operation.startswith("/") and "}" not in operation[:40]
        if not (is_dns_lookup or is_path_separator or _STRIP_DOMAIN_PATTERN.match(operation)):
            operations.append(operation)
    return operations


def _build_variable_pattern(name: str) -> str:
    return rf"(?<![\w./-]){re.escape(name)}\b"


def _rewrite_pod_name_env(layout: Layout, task: Task, strings: Sequence[StringField]) -> list[str]:
    """Set `metadata.name` variables to the hostname if `strings` split, resolve or compare them.

    A Job's pod names have a random suffix. Return a pattern for each rewritten variable.
    """
    job = layout.job
    if job.operator.uses_jobset or job.operator.has_random_pod_names:
        return []
    patterns = []
    for container, entry in _find_pod_name_env(task):
        name = format_names([entry.get("name")])
        pattern = _build_variable_pattern(str(entry.get("name")))
        address_pattern = re.compile(rf"{pattern}[)}}]?\.(?:\$|{re.escape(job.name)}\b|[-\w]+\.svc)")
        comparison_pattern = re.compile(rf"{pattern}{_EQUALITY_OPERATOR}")
        host_pattern = re.compile(rf"{_HOST_SETTING}\$[{{(]?{pattern}")
        is_advertised = bool(re.search(rf"{_ADVERTISED_SETTING}$", name))
        if is_advertised or any(
            _find_split_operations(text, [pattern])
            or address_pattern.search(text)
            or comparison_pattern.search(text)
            or host_pattern.search(f"{path} {text}")
            for _, path, text in strings
        ):
            _set_env_to_hostname(container, entry, hostname_prefix=layout.get_hostname(task, 0).rpartition("-")[0])
            if is_advertised and job.operator.resolves_hostnames:
                entry["value"] += f".{job.name}"
            patterns.append(pattern)
            job.notes.append(f"task {task.name}: {name} is now the hostname, because pod names have a random suffix")
        else:
            job.notes.append(
                f"task {task.name}: {name} contains the pod name, which now ends in a random suffix, not the index"
            )
    return patterns


def _set_env_to_hostname(container: Json, entry: Json, *, hostname_prefix: str) -> None:
    del entry["valueFrom"]
    entry["value"] = f"{hostname_prefix}-$({_INDEX_VARIABLE})"
    # The Job controller would append the index variable last, where no other variable can reference it.
    index_source = {"fieldRef": {"fieldPath": f"metadata.annotations['{COMPLETION_INDEX}']"}}
    other_entries = [variable for variable in container["env"] if variable.get("name") != _INDEX_VARIABLE]
    container["env"] = [{"name": _INDEX_VARIABLE, "valueFrom": index_source}, *other_entries]
