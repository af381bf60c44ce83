"""A job and its objects after a restore from a backup, which assigns new uids and removes owner references."""

import pytest

from tests.cluster.objects import get_owner_uids, get_uid, wait_for_secret_annotation
from tests.support.api import wait_until
from tests.support.manifests import build_job

pytestmark = pytest.mark.usefixtures("running_controller")


def back_up_object(api, kind, name):
    stored = api.get(kind, name)
    metadata = {key: value for key, value in stored["metadata"].items() if key in ("name", "labels", "annotations")}
    return stored | {"metadata": metadata}


@pytest.mark.parametrize("has_secret", [True, False], ids=["complete backup", "backup without Secrets"])
def test_pods_of_restored_job_can_mount_secret(api, has_secret):
    manifest = build_job("a", plugins="ssh")
    api.create(manifest)
    wait_for_secret_annotation(api, "a-ssh")
    backup = [back_up_object(api, kind, "a-ssh") for kind in ("Secret", "ConfigMap")]
    api.delete("Job", "a")
    wait_until(lambda: api.get("Secret", "a-ssh") is None)
    for stored in backup if has_secret else backup[1:]:
        api.create(stored)
    job_uid = get_uid(api.create(manifest))
    wait_until(lambda: f"owner.{job_uid}" in (api.get("ConfigMap", "a-ssh") or {}).get("data", ()))
    assert get_owner_uids(api.get("ConfigMap", "a-ssh")) == {job_uid}
    secret = wait_until(lambda: api.get("Secret", "a-ssh"))
    assert (secret["data"] == backup[0]["data"]) == has_secret


def test_config_map_of_previous_release_gets_uid_that_identifies_restored_copy(api):
    api.create(build_job("a", plugins="ssh"))
    wait_for_secret_annotation(api, "a-ssh")
    config_map = api.patch("ConfigMap", "a-ssh", {"metadata": {"annotations": {"rankwire.io/secret-made": "true"}}})
    expected_annotations = {"rankwire.io/secret-made": get_uid(config_map)}
    wait_until(lambda: api.get("ConfigMap", "a-ssh")["metadata"]["annotations"] == expected_annotations)
