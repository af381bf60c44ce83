"""Accessors and wait functions for stored objects, shared by the controller's cluster tests."""

from tests.support.api import wait_until


def get_uid(stored):
    """Return the uid of `stored`, or None if `stored` is None."""
    return stored and stored["metadata"]["uid"]


def get_owner_uids(stored):
    """Return the uids of the owners of `stored`, or an empty set if `stored` is None."""
    return {owner["uid"] for owner in stored["metadata"].get("ownerReferences", ())} if stored else set()


def wait_for_object(api, kind, name):
    return wait_until(lambda: api.get(kind, name))


def wait_for_secret_annotation(api, name):
    """Wait until the ConfigMap `name` is annotated, which is the controller's last write when it creates a Secret."""
    wait_until(lambda: wait_for_object(api, "ConfigMap", name)["metadata"].get("annotations"))


def wait_for_reconcile(api, pod_name):
    """Wait until the controller has completed a reconciliation of the job of the live pod `pod_name`."""
    # The controller restores the label first, so only the second restoration proves that a reconciliation has ended.
    for _ in range(2):
        api.patch("Pod", pod_name, {"metadata": {"labels": {"rankwire.io/subdomain": None}}})
        wait_until(lambda: "rankwire.io/subdomain" in api.get("Pod", pod_name)["metadata"]["labels"])
