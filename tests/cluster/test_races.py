"""Races in which the cluster changes between two reads of one reconciliation."""

import asyncio

import msgspec
import pytest

from rankwire.client.connection import connect
from rankwire.controller.events import EventRecorder
from rankwire.controller.job_key import JobKey
from rankwire.controller.node_leases import NodeLeases
from rankwire.controller.pod_replacer import PodReplacer
from rankwire.controller.reconciler import JobReconciler
from rankwire.status.pods import LivePod, summarize_pod
from tests.support.api import wait_until
from tests.support.manifests import build_annotations, build_manifest


async def reconcile_job(plane, api, before_object_reads=lambda: None):
    """Reconcile the job `a` once. Call `before_object_reads` after the workload reads and before any object read."""
    pods = [summarize_pod(msgspec.convert(pod, LivePod)) for pod in api.list("Pod")]
    cluster = await connect(str(plane.create_kubeconfig("rankwire", "rankwire-controller")))
    original_get_json = cluster.get_json
    pending_callbacks = [before_object_reads]
    lock = asyncio.Lock()

    async def get_json(path):
        if "/services/" in path or "/configmaps/" in path:
            async with lock:
                if pending_callbacks:
                    await asyncio.to_thread(pending_callbacks.pop())
        return await original_get_json(path)

    cluster.get_json = get_json
    try:
        event_recorder = EventRecorder(cluster)
        pod_replacer = PodReplacer(cluster, event_recorder, NodeLeases(on_change=lambda _nodes: None))
        reconciler = JobReconciler(cluster, event_recorder, pod_replacer, JobKey(api.namespace, "a"))
        plan = await reconciler.build_plan(pods=pods, object_keys=[], taken_addresses={})
        return await reconciler.apply_plan(plan)
    finally:
        await cluster.close()


@pytest.mark.parametrize("kind", ["StatefulSet", "Job"])
def test_objects_remain_orphaned_when_workload_is_deleted_during_reconcile(plane, api, kind):
    api.create(build_manifest(kind, "a", 2, build_annotations(plugins="ssh")))
    api.wait_for_pods(2)
    assert asyncio.run(reconcile_job(plane, api)) == "done"

    def delete_with_orphan_policy():
        api.call("DELETE", api.build_path(kind, "a"), propagationPolicy="Orphan")
        wait_until(lambda: not api.get(kind, "a"))

    assert asyncio.run(reconcile_job(plane, api, delete_with_orphan_policy)) == "retry"
    assert "ownerReferences" not in api.get("Service", "a")["metadata"]
    assert "ownerReferences" not in api.get("ConfigMap", "a-ssh")["metadata"]


def test_stale_reconcile_preserves_secret_created_for_next_run(plane, api):
    workload = build_manifest("Job", "a", 2, build_annotations(plugins="ssh"))
    config_maps = []

    def start_run():
        api.create(workload)
        api.wait_for_pods(2)
        assert asyncio.run(reconcile_job(plane, api)) == "done"
        config_maps.append(api.get("ConfigMap", "a-ssh"))

    def replace_run():
        api.delete("Job", "a")
        wait_until(lambda: not api.list("Pod") and not api.get("Secret", "a-ssh") and not api.get("Service", "a"))
        start_run()

    start_run()
    assert asyncio.run(reconcile_job(plane, api, replace_run)) == "retry"
    _first_config_map, second_config_map = config_maps
    assert api.get("ConfigMap", "a-ssh") == second_config_map
