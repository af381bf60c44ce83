"""Fetches the Python stacks of a job's ranks from its pods, and groups equal stacks."""

import asyncio
import contextlib
import copy
from collections.abc import Collection, Iterable
from typing import NamedTuple

from msgspec import Struct, field

from rankwire.client.api import FORBIDDEN, ApiError, Cluster
from rankwire.client.pod_exec import ExecResult, ExecTarget, PodExecutor
from rankwire.kube.kinds import Kind
from rankwire.refusal import Refusal, format_names, quote
from rankwire.reporting.job_view import JobView, PodView
from rankwire.reporting.lookup import JobNotFoundError, resolve_job_name
from rankwire.reporting.progress import find_unwatched_reason
from rankwire.supervisor import codec
from rankwire.supervisor.config import SOURCE_DIRECTORY
from rankwire.supervisor.stacks import STACKS_ARGUMENT, Frame, ProcessStack

_COMMAND = ("python3", "-I", "-S", SOURCE_DIRECTORY, STACKS_ARGUMENT)
_ACCESS_REVIEW = Kind("authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews")
_MAX_CONCURRENT_COMMANDS = 32
# The API server itself waits 30 s for a connection to the kubelet of a dead node.
_COMMAND_TIMEOUT_SECONDS = 20
# The supervisor of release 0.2.0 parses `STACKS_ARGUMENT` as its JSON configuration.
_OLD_SUPERVISOR_ERROR = "json.decoder.JSONDecodeError"


class RankProcess(Struct, kw_only=True):
    """One training process."""

    rank: int  # PyTorch's global rank
    pod: str
    node: str
    pid: int


class StackGroup(Struct, kw_only=True):
    """The processes that have one stack. Frames are listed with the innermost first."""

    processes: list[RankProcess] = field(name="ranks")
    frames: tuple[Frame, ...]
    loader_frames: tuple[Frame, ...]
    is_stopped: bool = field(name="stopped")


class PodError(Struct, kw_only=True):
    """A pod whose stacks are unknown."""

    pod: str
    node: str
    message: str


class StackReport(Struct, kw_only=True):
    """The output of `rankwire stack`. The encoded field names are the keys of `-o json`."""

    job: str
    groups: list[StackGroup] = field(name="stacks")  # the smallest first
    errors: list[PodError]


class _PodStacks(NamedTuple):
    pod: PodView
    stacks: list[ProcessStack]
    error: str = ""


async def fetch_stacks(cluster: Cluster, namespace: str, name: str, ranks: Collection[int]) -> StackReport:
    """Fetch the current stacks of `ranks`, or of all ranks if that is empty, from the job, workload or pod `name`."""
    job = await _fetch_running_job(cluster, namespace, name)
    await _verify_log_access(cluster, namespace)
    semaphore = asyncio.Semaphore(_MAX_CONCURRENT_COMMANDS)

    async def fetch_in_turn(pod: PodView) -> _PodStacks:
        async with semaphore:
            return await _fetch_pod_stacks(executor, namespace, pod)

    try:
        async with contextlib.aclosing(PodExecutor(cluster)) as executor, asyncio.TaskGroup() as task_group:
            tasks = [task_group.create_task(fetch_in_turn(pod)) for pod in _list_running_pods(job)]
    except* Refusal as refusals:
        raise refusals.exceptions[0] from None
    results = [task.result() for task in tasks]
    errors = [PodError(pod=pod.name, node=pod.summary.node, message=error) for pod, _, error in results if error]
    answered_ranks = {stack.rank for result in results for stack in result.stacks}
    if ranks and answered_ranks.issuperset(ranks):
        errors = []
    elif not errors:
        _validate_ranks(job, ranks, answered_ranks)
    return StackReport(job=job.snapshot.name, groups=_group_stacks(results, ranks), errors=errors)


async def _fetch_running_job(cluster: Cluster, namespace: str, name: str) -> JobView:
    lookup = await resolve_job_name(cluster, namespace, name)
    jobs = [JobView(snapshot, lookup.inventory.stored_pods) for snapshot in lookup.snapshots if snapshot.workloads]
    if not jobs:
        raise JobNotFoundError(name, lookup.inventory)
    if len(jobs) > 1:
        names = format_names(job.snapshot.name for job in jobs)
        raise Refusal(f"{quote(name)} has {len(jobs):,} groups, each with its own ranks; use one of {names}")
    [job] = jobs
    if job.topology.samples_by_task and (reason := find_unwatched_reason(job)):
        raise Refusal(f"job {lookup.name} has no stacks, because {reason}")
    if not _list_running_pods(job):
        raise Refusal(f"job {lookup.name} has no running pod; run `rankwire status {lookup.name}` for the cause")
    return job


def _list_running_pods(job: JobView) -> list[PodView]:
    """Return the supervised pods of `job` whose main container runs, including terminating pods."""
    return [pod for pod in job.supervised_pods if "running" in pod.main_container.state]


async def _verify_log_access(cluster: Cluster, namespace: str) -> None:
    attributes = {"namespace": namespace, "verb": "get", "resource": "pods", "subresource": "log"}
    review = await cluster.create(_ACCESS_REVIEW.build_path(), {"spec": {"resourceAttributes": attributes}})
    if not review.get("status", {}).get("allowed"):
        raise Refusal(
            f"stacks are shown only to users who may read the job's logs, but get on pods/log is forbidden in "
            f"namespace {namespace}; request the edit role there"
        )


async def _fetch_pod_stacks(executor: PodExecutor, namespace: str, pod: PodView) -> _PodStacks:
    if pod.is_node_unreachable:
        return _PodStacks(pod, [], "the node is not ready")
    target = ExecTarget(namespace, pod.name, pod.main_container.name)
    try:
        result = await executor.run_command(target, _COMMAND, _COMMAND_TIMEOUT_SECONDS)
    except ApiError as error:
        if error.status == FORBIDDEN:
            raise Refusal(
                f"reading stacks needs get and create on pods/exec in namespace {namespace}; "
                f"request the edit role there ({error})"
            ) from None
        return _PodStacks(pod, [], str(error))
    return _parse_result(pod, result)


def _parse_result(pod: PodView, result: ExecResult) -> _PodStacks:
    if result.error:
        last_line = result.stderr.decode(errors="backslashreplace").strip().rpartition("\n")[2]
        if last_line.startswith(_OLD_SUPERVISOR_ERROR):
            raise Refusal(
                f"the supervisor of pod {pod.name} is from release 0.2.0 and has no stacks; delete and recreate the job"
            )
        return _PodStacks(pod, [], (last_line or result.error)[: codec.MAX_STRING_LENGTH])
    try:
        stacks = [codec.from_json_value(ProcessStack, codec.parse_json(line)) for line in result.stdout.splitlines()]
    except codec.DecodeError as error:
        return _PodStacks(pod, [], f"the supervisor's output is invalid: {error}")
    return _PodStacks(pod, stacks)


def _validate_ranks(job: JobView, requested_ranks: Collection[int], answered_ranks: Collection[int]) -> None:
    if not answered_ranks:
        raise Refusal(
            f"no process of job {job.snapshot.name} has created a process group or an optimizer; "
            f"retry once it trains, or run `rankwire status {job.snapshot.name}` for the cause"
        )
    if unknown_ranks := sorted(set(requested_ranks).difference(answered_ranks)):
        raise Refusal(
            f"--rank: job {job.snapshot.name} has no process with rank {format_names(unknown_ranks)}; "
            f"use one of {format_names(sorted(answered_ranks))}"
        )


def _group_stacks(results: Iterable[_PodStacks], ranks: Collection[int]) -> list[StackGroup]:
    """Group the equal stacks of `ranks` in `results`. Sort the groups by size, and then by their lowest rank."""
    processes_by_stack: dict[ProcessStack, list[RankProcess]] = {}
    for pod, stacks, _ in results:
        for stack in stacks:
            if not ranks or stack.rank in ranks:
                process = RankProcess(rank=stack.rank, pod=pod.name, node=pod.summary.node, pid=stack.pid)
                processes_by_stack.setdefault(copy.replace(stack, rank=0, pid=0), []).append(process)
    groups = [
        StackGroup(
            processes=sorted(processes, key=lambda process: process.rank),
            frames=stack.frames,
            loader_frames=stack.loader_frames,
            is_stopped=stack.is_stopped,
        )
        for stack, processes in processes_by_stack.items()
    ]
    return sorted(groups, key=lambda group: (len(group.processes), group.processes[0].rank))
