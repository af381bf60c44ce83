"""The report endpoint of two controller replicas, with tokens that the real API server issues and reviews."""

import contextlib
import copy
import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from rankwire.supervisor.progress import Activity, BlockingRank, Progress, Stall, StallKind
from rankwire.supervisor.status import (
    MAX_STATUS_BYTES,
    REPORT_PATH,
    LostPod,
    Phase,
    RestartHistory,
    Role,
)
from tests.cluster.objects import get_owner_uids, get_uid
from tests.cluster.reporters import (
    Reporter,
    build_restart_fields,
    count_api_requests,
    create_reporters,
    read_stored_status,
)
from tests.support.api import wait_until
from tests.support.kubelet import finish_pod
from tests.support.processes import find_free_port, start_controller


@pytest.fixture(scope="module")
def replicas(plane, tmp_path_factory):
    """Yield an HTTP client for each of two controller processes."""
    kubeconfig = plane.create_kubeconfig("rankwire", "rankwire-controller")
    with contextlib.ExitStack() as stack:
        processes = []
        clients = []
        for _ in range(2):
            port = find_free_port()
            directory = tmp_path_factory.mktemp("controller")
            processes.append(stack.enter_context(start_controller(directory, kubeconfig, f"--report-port={port}")))
            clients.append(stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)))
        for client in clients:
            wait_until(lambda client=client: client.get("/").status_code, timeout=60)
        yield clients
        records = [*process.read_log_records() for process in processes]
        assert [record for record in records if record["level"] == "error"] == []


def test_report_is_stored_once_with_one_event_per_restart(plane, api, replicas):
    leader, worker = create_reporters(api)
    fields = build_restart_fields(worker.name)
    stored = leader.send_report(replicas[0], **fields)
    assert read_stored_status(api) == stored
    assert get_owner_uids(api.get("ConfigMap", "train-status")) == {get_uid(api.get("Job", "train"))}

    def count_writes_of_repeated_reports():
        initial_count = count_api_requests(plane, "configmaps", ("POST", "PATCH", "PUT"))
        for client in replicas:
            assert leader.send_report(client, **fields) == stored
        return count_api_requests(plane, "configmaps", ("POST", "PATCH", "PUT")) - initial_count

    # The first measurements may include the creation of the job's other ConfigMap.
    wait_until(lambda: count_writes_of_repeated_reports() == 0, timeout=60)
    leader.send_report(replicas[1], **fields | {"sequence": 3, "phase": Phase.WAITING})
    (event,) = wait_until(lambda: api.list_warning_events("JobRestarted"))
    assert event["involvedObject"]["kind"] == "Job"
    assert f"pod {worker.name} (rank 1) exited with code 3" in event["message"]


def test_concurrent_member_reports_to_two_replicas_are_merged(api, replicas):
    leader, *members = create_reporters(api, size=7)
    leader.send_report(replicas[0], **build_restart_fields(leader.name))

    def report_lost_leader(index):
        lost_pod = LostPod("train-0.train", 0, leader.name, 1000.0, members[index].name)
        members[index].send_report(replicas[index % 2], role=Role.MEMBER, phase=Phase.WAITING, lost_pods=(lost_pod,))

    with ThreadPoolExecutor(len(members)) as executor:
        list(executor.map(report_lost_leader, range(len(members))))
    stored = read_stored_status(api)
    assert {lost_pod.reporter for lost_pod in stored.lost_pods} == {member.name for member in members}
    assert stored.history.counted_restart_count == 1


def test_restart_count_survives_suspension_but_not_recreation(api, replicas):
    leader, worker = create_reporters(api)
    leader.send_report(replicas[0], **build_restart_fields(worker.name))
    api.patch("Job", "train", {"spec": {"suspend": True}})
    wait_until(lambda: not api.list("Pod"))
    api.patch("Job", "train", {"spec": {"suspend": False}})
    resumed_leader = Reporter(api, api.wait_for_pods(2)["train-0"])
    stored = resumed_leader.send_report(replicas[1], history=RestartHistory(lineage="second"))
    assert stored.history.counted_restart_count == 1
    api.delete("Job", "train")
    new_leader, _ = create_reporters(api)
    stored = new_leader.send_report(replicas[0], history=RestartHistory(lineage="third"))
    assert stored.history.counted_restart_count == 0


def test_reports_from_outside_the_job_and_invalid_reports_are_rejected(api, replicas):
    client = replicas[0]
    (unsupervised,) = create_reporters(api, 1, name="plain", plugins="pytorch")
    (outsider,) = create_reporters(api, 1, name="other")
    leader, worker = create_reporters(api)
    outsider.send_report(client)
    stored = leader.send_report(client)
    body = leader.build_body(sequence=9, phase=Phase.FAILED)
    assert client.post(REPORT_PATH, content=body).status_code == 401
    assert Reporter(api, leader.pod, audiences=()).post_body(client, body).status_code == 401
    assert unsupervised.post_body(client, unsupervised.build_body()).status_code == 403
    assert outsider.post_body(client, body).status_code == 403
    assert worker.post_body(client, body).status_code == 403
    assert leader.post_body(client, b'{"version": 1}').status_code == 400
    assert leader.post_body(client, body + b" " * MAX_STATUS_BYTES).status_code == 413
    finish_pod(api, leader.pod)
    wait_until(lambda: leader.post_body(client, leader.build_body()).status_code == 403)
    assert read_stored_status(api) == stored


def test_invalid_tokens_and_frequent_reports_cause_few_api_requests(plane, api, replicas):
    client = replicas[0]
    leader, worker = create_reporters(api)
    leader.send_report(client)
    review_count = count_api_requests(plane, "tokenreviews", ("POST",))
    write_count = count_api_requests(plane, "configmaps", ("PATCH",))
    start_time = time.monotonic()
    worker.token = worker.token.rpartition(".")[0] + ".invalid"
    status_codes = {worker.post_body(client, worker.build_body()).status_code for _ in range(100)}
    assert status_codes == {401, 429}
    assert count_api_requests(plane, "tokenreviews", ("POST",)) - review_count <= 10 + time.monotonic() - start_time
    with ThreadPoolExecutor(8) as executor:
        responses = executor.map(lambda index: leader.post_body(client, leader.build_body(sequence=index)), range(100))
        assert {response.status_code for response in responses} == {200, 429}
    assert count_api_requests(plane, "configmaps", ("PATCH",)) - write_count <= 8 + time.monotonic() - start_time


def test_unmanaged_config_map_is_not_overwritten(api, replicas):
    api.create({"kind": "ConfigMap", "metadata": {"name": "train-status"}, "data": {"key": "value"}})
    leader, _ = create_reporters(api)
    wait_until(lambda: leader.post_body(replicas[0], leader.build_body()).status_code == 409)
    assert api.get("ConfigMap", "train-status")["data"] == {"key": "value"}
    assert api.list_warning_events("ConfigMapInTheWay")


def build_progress(step_count):
    return Progress(1000, 1000 + step_count, Activity.TRAINING, training_seconds=step_count, step_count=step_count)


def test_progress_report_costs_one_write_and_no_read(plane, api, replicas):
    leader, _ = create_reporters(api)
    sequences = itertools.count(1)

    def count_requests():
        return [count_api_requests(plane, "configmaps", verbs) for verbs in (("PATCH",), ("GET",))]

    def has_minimum_cost():
        write_count, read_count = count_requests()
        for client in replicas:
            sequence = next(sequences)
            leader.send_report(client, sequence=sequence, progress=build_progress(sequence))
            time.sleep(0.3)  # a reconciliation would start within this time
        assert count_requests() == [write_count + 2, read_count]
        return sequence

    # The first measurements include the creation of the job's objects.
    last_sequence = wait_until(has_minimum_cost, timeout=60)
    assert read_stored_status(api).progress == build_progress(last_sequence)


def test_progress_report_keeps_concurrent_change_by_other_replica(api, replicas):
    leader, member = create_reporters(api)
    fields = {"phase": Phase.WAITING, "progress": build_progress(1)}
    leader.send_report(replicas[0], sequence=1, **fields)
    lost_pod = LostPod("train-0.train", 0, leader.name, 1000.0, member.name)
    with ThreadPoolExecutor() as executor:
        member_report = executor.submit(member.send_report, replicas[1], role=Role.MEMBER, lost_pods=(lost_pod,))
        for sequence in range(2, 6):
            leader.send_report(replicas[0], sequence=sequence, **fields)
        member_report.result()
    stored = read_stored_status(api)
    assert stored.lost_pods == (lost_pod,)
    assert stored.sequence == 5


def test_each_stall_has_one_event_that_fits_the_message_limit(api, replicas):
    leader, worker = create_reporters(api)
    ranks = tuple(BlockingRank(rank, worker.name, f"{'d' * 200}/train.py:{rank} in load") for rank in range(1, 9))
    stall = Stall(StallKind.STALLED, 1000, ranks, rank_count=8, world_size=16, restart_timeout=120)
    stalls = (stall, copy.replace(stall, is_idle=True), None, copy.replace(stall, kind=StallKind.STRAGGLER))
    for sequence, reported_stall in enumerate(stalls):
        leader.send_report(replicas[sequence % 2], sequence=sequence, stall=reported_stall)
    assert len(wait_until(lambda: api.list_warning_events("JobStraggler"))) == 1
    (event,) = wait_until(lambda: api.list_warning_events("JobStalled"))
    assert f"the other ranks wait for rank 1 (pod {worker.name})" in event["message"]
    assert event["message"].endswith("the job restarts only after 120 s of idleness")


def test_watch_survives_config_map_with_largest_encoding(api, replicas):
    metadata = {"name": "large", "labels": {"app.kubernetes.io/managed-by": "rankwire"}}
    api.create({"kind": "ConfigMap", "metadata": metadata, "data": {"key": "<" * 1_000_000}})  # each becomes \u003c
    leader, _ = create_reporters(api)
    for client in replicas:
        assert leader.send_report(client).pod == leader.name
