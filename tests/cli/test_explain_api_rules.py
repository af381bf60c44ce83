"""What `explain` reports beyond admission. tests/cluster compares the rules with a real API server."""

import pytest
import yaml

from tests.cli.test_explain import JOB, JOB_YAML, run_explain
from tests.support.hook import add_default_commands
from tests.support.manifests import build_job, build_manifest

CONTAINERS = [{"name": "main", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}]


def test_mount_without_volume_is_refused():
    result = run_explain(build_job(pod={"containers": CONTAINERS}))
    assert result.exit_code == 1
    assert "would reject spec.template: container 'main': volumeMounts names 'data'" in result.stderr


def test_claim_template_provides_volume():
    stateful_set = build_manifest(
        "StatefulSet",
        "train",
        annotations={"rankwire.io/plugins": "env"},
        pod={"containers": CONTAINERS},
        spec={"volumeClaimTemplates": [{"metadata": {"name": "data"}}]},
    )
    assert run_explain(add_default_commands(stateful_set)).exit_code == 0


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "Workflow", "spec": {"templates": [{"resource": {"manifest": JOB_YAML}}]}},
        {"kind": "ConfigMap", "data": {"job.json": yaml.safe_dump(JOB, default_style='"')}},
    ],
    ids=["Workflow", "ConfigMap"],
)
def test_embedded_manifest_fails_strict_mode(fields):
    result = run_explain(JOB, {"apiVersion": "v1", "metadata": {"name": "a"}, **fields}, options=["--strict"])
    assert result.exit_code == 1
    assert f"not checked: standard input: {fields['kind']} a: a string contains a manifest" in result.stderr
