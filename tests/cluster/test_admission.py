"""Admission behind a real API server."""

import json

import pytest

from tests.support.api import ROOT, ApiRejectedError, get_env, load_manifests, wait_until
from tests.support.cases import CASES, assert_pods_match, assert_refusal_matches, create_case_objects
from tests.support.manifests import (
    build_annotations,
    build_bare_pod,
    build_job,
    build_jobset,
    build_manifest,
    build_rolling_resize,
    build_template,
    build_volcano_job,
    set_owner,
)
from tests.support.processes import run_command, start_webhook

EXAMPLES = sorted(path.name for path in (ROOT / "examples").glob("*.yaml"))


def count_expected_pods(manifest):
    """Return the number of pods that the test cluster's controllers create for `manifest`."""
    match manifest["kind"]:
        case "Pod":
            return 1
        case "StatefulSet" | "Deployment":
            return manifest["spec"]["replicas"]
        case "Job":
            return manifest["spec"].get("parallelism", 0)
        case _:
            return 0


def get_container_envs(pod):
    containers = pod["spec"]["containers"] + pod["spec"].get("initContainers", [])
    return {container["name"]: get_env(container) for container in containers}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_case_gives_expected_pods_or_refusal(api, case):
    if "namespace" in case:
        api.with_namespace(None).create({"kind": "Namespace", "metadata": {"name": case["namespace"]}})
        api = api.with_namespace(case["namespace"])
        wait_until(lambda: api.get("ServiceAccount", "default"))
    if "refused" in case:
        with pytest.raises(ApiRejectedError) as refusal:
            create_case_objects(case, api.create)
        assert_refusal_matches(case, str(refusal.value))
    else:
        pod_count = sum(map(count_expected_pods, create_case_objects(case, api.create)))
        assert_pods_match(case, list(api.wait_for_pods(pod_count).values()))


@pytest.mark.parametrize("example", EXAMPLES)
def test_explain_env_equals_stored_pod_env(api, example):
    result = run_command("explain", "--strict", "-o", "json", "-n", api.namespace, ROOT / "examples" / example)
    assert result.returncode == 0, result.stderr
    expected_envs = {pod["hostname"]: pod["containers"] for pod in json.loads(result.stdout)["pods"]}
    for manifest in load_manifests(f"examples/{example}"):
        api.create(manifest)
        assert api.warnings == []
    stored_envs = {hostname: get_container_envs(pod) for hostname, pod in api.wait_for_pods(len(expected_envs)).items()}
    assert stored_envs == expected_envs
    for hostname, envs in stored_envs.items():
        for container_name, env in envs.items():
            assert list(env) == list(expected_envs[hostname][container_name])


UNKNOWN_PLUGIN_ANNOTATIONS = build_annotations(plugins="pytorh")
LEADER_ONLY_TEMPLATE = {
    "size": 2,
    "leaderTemplate": build_template(UNKNOWN_PLUGIN_ANNOTATIONS),
    "workerTemplate": build_template(),
}


@pytest.mark.parametrize(
    "workload",
    [
        *(
            build_manifest(kind, "a", 1, annotations=UNKNOWN_PLUGIN_ANNOTATIONS)
            for kind in ("Job", "CronJob", "StatefulSet", "Deployment")
        ),
        build_manifest("LeaderWorkerSet", "a", 2, annotations=UNKNOWN_PLUGIN_ANNOTATIONS),
        build_manifest("LeaderWorkerSet", "a", spec={"leaderWorkerTemplate": LEADER_ONLY_TEMPLATE}),
        build_jobset("a", board=(1, build_manifest("Job", "b")), worker=(1, build_job(plugins="pytorh"))),
        build_volcano_job("a", board=(1, build_template()), worker=(2, build_template(UNKNOWN_PLUGIN_ANNOTATIONS))),
    ],
    ids=lambda workload: workload["kind"],
)
def test_every_workload_kind_is_refused_on_create_when_plugin_is_unknown(api, workload):
    with pytest.raises(ApiRejectedError, match="did you mean pytorch"):
        api.create(workload)


def test_workload_is_refused_when_annotations_are_outside_pod_template(api):
    workload = build_manifest("Job", "a")
    workload["metadata"]["annotations"] = build_annotations(plugins="pytorch")
    with pytest.raises(ApiRejectedError, match="not on its pod template"):
        api.create(workload)


def test_warning_is_returned_to_client(api):
    api.create(build_job(spec={"podReplacementPolicy": "TerminatingOrFailed"}), dryRun="All")
    assert any("podReplacementPolicy" in warning for warning in api.warnings)


def test_elastic_workload_can_be_scaled_above_max_replicas_and_deleted(api):
    api.create(
        build_manifest("StatefulSet", "a-worker", 1, annotations=build_annotations(elastic="1:1", tasks="worker=1"))
    )
    assert api.patch("StatefulSet", "a-worker", {"spec": {"replicas": 2}})["spec"]["replicas"] == 2
    assert "outside task worker" in wait_until(lambda: api.list_warning_events("FailedCreate"))[0]["message"]
    api.delete("StatefulSet", "a-worker")
    wait_until(lambda: not api.list("Pod"))


def test_webhook_receives_no_review_for_unannotated_workloads(api, webhook):
    initial_count = webhook.get_metric("rankwire_reviews_total")
    api.create(build_manifest("Job", "plain", 2, annotations={"other.io/key": "value"}))
    api.create(build_jobset("plain", worker=(1, build_manifest("Job", "b"))))
    api.create(build_volcano_job("plain", worker=(1, build_template())))
    api.wait_for_pods(2)
    assert webhook.get_metric("rankwire_reviews_total") == initial_count


def test_only_opted_in_pods_fail_when_webhook_is_unavailable(api, plane, tmp_path):
    with start_webhook(tmp_path) as stopped_webhook:
        selector = {"matchLabels": {"kubernetes.io/metadata.name": api.namespace}}
        plane.register_webhook(stopped_webhook, name="stopped", namespaceSelector=selector)

    def is_webhook_call_failing():
        try:
            api.create(build_bare_pod("a", plugins="env", tasks="a=1"), dryRun="All")
        except ApiRejectedError as error:
            return "failed calling webhook" in str(error)
        return False

    try:
        wait_until(is_webhook_call_failing)
        assert "env" not in api.create(build_manifest("Pod", "unannotated"))["spec"]["containers"][0]
    finally:
        plane.api.delete("MutatingWebhookConfiguration", "stopped")


def test_owner_reads_are_shared_between_pods_of_one_job(api, webhook):
    initial_count = webhook.get_metric("rankwire_owner_reads_total")
    api.create(build_job(size=100))
    ranks = {get_env(pod["spec"]["containers"][0])["RANK"] for pod in api.wait_for_pods(100, timeout=60).values()}
    assert ranks == set(map(str, range(100)))
    assert webhook.get_metric("rankwire_owner_reads_total") - initial_count < 30


def test_pod_gets_new_world_size_when_cached_owner_is_stale(api):
    api.create(build_manifest("StatefulSet", "a", 1, annotations=build_annotations(plugins="pytorch")))
    api.wait_for_pods(1)
    api.patch("StatefulSet", "a", build_rolling_resize(2))
    assert get_env(api.wait_for_pods(2)["a-1"]["spec"]["containers"][0])["WORLD_SIZE"] == "2"
    assert api.list_warning_events("FailedCreate") == []


@pytest.mark.parametrize(
    ("reference", "expected_pattern"),
    [({"uid": "other"}, "another uid"), ({"name": "gone"}, "does not exist"), ({"name": "../x"}, "not a valid Job")],
)
def test_pod_is_refused_when_owner_reference_is_invalid(api, reference, expected_pattern):
    owner = api.create(build_job(spec={"suspend": True}))
    owner["metadata"] |= reference
    with pytest.raises(ApiRejectedError, match=expected_pattern):
        api.create(set_owner(build_bare_pod("train-0", plugins="pytorch"), owner))
