"""Validates the output of `convert` against a real API server."""

import contextlib

import pytest

from tests.convert.helpers import (
    SAMPLE_NAMES,
    Conversion,
    build_pytorch_job,
    build_template,
    build_volcano_job,
    build_volcano_task,
    load_sample,
)
from tests.support.api import ApiRejectedError
from tests.support.control_plane import REAL_CRDS

# Job or JobSet validation rejects each of these unless `convert` repairs it.
INVALID_CONTAINER_FIELDS = {
    "resources": {"requests": {"cpu": 0.5, "nvidia.com/gpu": 1}},
    "env": [{"name": "A", "value": "old"}, {"name": "A", "value": "new"}],
}
POLICIES = [{"exitCode": 3, "action": "RestartJob"}, {"event": "PodFailed", "action": "TerminateJob"}]
CASES = {name: load_sample(name) for name in SAMPLE_NAMES} | {
    "queued": [build_pytorch_job(restart_policy="Never", metadata={"labels": {"kueue.x-k8s.io/queue-name": "a"}})],
    "managed": [build_pytorch_job(runPolicy={"managedBy": "kueue.x-k8s.io/multikueue", "suspend": True})],
    "repaired": [build_pytorch_job(build_template("torchrun", container=INVALID_CONTAINER_FIELDS))],
    "min-success": [
        build_volcano_job(build_volcano_task("a", 4), minSuccess=3, schedulerName="volcano", policies=POLICIES[1:])
    ],
    "exit-code": [build_volcano_job(build_volcano_task("a", 4), policies=POLICIES, maxRetry=2**31 - 1)],
}


def create_dry_run(api, manifest):
    """Create `manifest` as a dry run with strict field validation, and return its uid."""
    manifest["metadata"].pop("namespace", None)
    return api.create(manifest, dryRun="All", fieldValidation="Strict")["metadata"]["uid"]


@pytest.fixture(scope="module")
def jobset_schema(plane):
    with plane.use_real_schema("jobsets") if REAL_CRDS else contextlib.nullcontext():
        yield


@pytest.mark.parametrize("case", CASES)
def test_api_server_accepts_converted_jobs(api, case):
    for manifest in Conversion(*CASES[case]).objects.values():
        assert create_dry_run(api, manifest)


@pytest.mark.parametrize("case", CASES)
def test_api_server_accepts_converted_jobset(api, jobset_schema, case):
    [jobset] = Conversion(*CASES[case], to="jobset").objects.values()
    assert create_dry_run(api, jobset)
    # The JobSet schema does not include Job validation, so each child Job is validated separately.
    for replicated_job in jobset["spec"]["replicatedJobs"]:
        replicated_job["template"]["spec"]["template"].pop("metadata", None)
        job = {"apiVersion": "batch/v1", "kind": "Job", **replicated_job["template"], "metadata": {"name": "a"}}
        assert create_dry_run(api, job)


@pytest.mark.skipif(not REAL_CRDS, reason="set RANKWIRE_TEST_CRDS")
def test_real_jobset_schema_rejects_invalid_operator(api, jobset_schema):
    [jobset] = Conversion(build_pytorch_job(), to="jobset").objects.values()
    jobset["spec"]["successPolicy"]["operator"] = "Most"
    with pytest.raises(ApiRejectedError, match="Unsupported value"):
        create_dry_run(api, jobset)
