"""The mapping from changed dependencies to jobs."""

import pytest

from rankwire.controller.dependencies import DependencyIndex, ObjectDependency
from rankwire.controller.job_key import JobKey
from rankwire.kube import kinds

JOB = JobKey("lab", "a")
SERVICE = ObjectDependency("lab", kinds.SERVICE, "a")


@pytest.fixture
def notified_jobs():
    return []


@pytest.fixture
def index(notified_jobs):
    """Return an index in which `JOB` depends on `SERVICE`."""
    dependency_index = DependencyIndex(notified_jobs.append)
    dependency_index.begin_reconcile(JOB)
    dependency_index.finish_reconcile(JOB, (SERVICE,))
    return dependency_index


def test_job_is_notified_when_new_dependency_changed_during_reconcile(index, notified_jobs):
    index.begin_reconcile(JOB)
    index.notify_change("workload-uid")
    assert notified_jobs == []
    index.finish_reconcile(JOB, (SERVICE, "workload-uid"))
    assert notified_jobs == [JOB]


def test_job_is_not_notified_after_dependency_is_removed(index, notified_jobs):
    index.begin_reconcile(JOB)
    index.finish_reconcile(JOB, ())
    index.notify_change(SERVICE)
    assert notified_jobs == []


@pytest.mark.parametrize(("content_hashes", "expected_count"), [((1, 1), 1), ((1, 2), 2), ((1, None, 1), 3)])
def test_change_is_ignored_when_content_hash_repeats(index, notified_jobs, content_hashes, expected_count):
    for content_hash in content_hashes:
        index.notify_change(SERVICE, content_hash)
    assert len(notified_jobs) == expected_count
