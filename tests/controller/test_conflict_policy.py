"""The labels and warnings for workloads that claim the same job."""

from rankwire.controller.actions import LabelPod, RecordWarning
from rankwire.status.compute import compute_status
from tests.controller.fake_namespace import FakeNamespace
from tests.support.manifests import build_annotations, build_bare_pod, build_job, build_manifest


def test_newer_workload_is_excluded_and_warned_when_neither_owns_objects():
    namespace = FakeNamespace(build_job("a"))
    stateful_set = build_manifest("StatefulSet", "a", 2, build_annotations(plugins="pytorch"))
    namespace.apply_workload(stateful_set, creation_time=5)
    assert [action.name for action in namespace.compute_actions(LabelPod)] == ["a-0", "a-1"]
    [warning] = namespace.compute_actions(RecordWarning)
    assert warning.reason == "JobClash"
    assert [target.kind for target in warning.targets] == ["StatefulSet"]


def test_workload_remains_member_when_its_pods_are_deleted_after_listing():
    namespace = FakeNamespace(build_manifest("StatefulSet", "a", 1, build_annotations(plugins="pytorch, ssh")))
    namespace.create_desired_objects()
    namespace.apply_workload(build_bare_pod("a-worker-0", plugins="pytorch, ssh", tasks="worker=1"), creation_time=5)
    listed_pods = namespace.summarize_pods()
    del namespace.objects["Pod", "a-0"]
    membership = compute_status(namespace.take_snapshot(listed_pods)).membership
    assert [member.title for member in membership.members] == ["StatefulSet a"]
    assert [conflict.workload.title for conflict in membership.conflicts] == ["Pod a-worker-0"]
