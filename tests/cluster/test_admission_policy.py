"""The writes that the installed ValidatingAdmissionPolicy permits for the controller's service account."""

import subprocess

import pytest
import yaml

from rankwire.workloads.batch_job import TRACKING_FINALIZER
from tests.support.api import ROOT, ApiRejectedError, wait_until
from tests.support.manifests import build_annotations, build_bare_pod, build_job, build_manifest

MANAGED_LABELS = {"app.kubernetes.io/managed-by": "rankwire"}
CONTENT_BY_KIND = {
    "ConfigMap": {"data": {"a": "b"}},
    "Service": {"spec": {"selector": {"rankwire.io/job": "train"}, "ports": [{"port": 80}]}},
    "NetworkPolicy": {"spec": {"podSelector": {"matchLabels": {"rankwire.io/job": "train"}}}},
    "Secret": {"stringData": {"a": "b"}},
    "Event": {},
}
MUTABLE_KINDS = ("ConfigMap", "Service", "NetworkPolicy")
USER_FINALIZER = "example.com/retain"
SUSPENDED_CONDITION = {"type": "Suspended", "status": "False"}


def build_object(kind, labels=MANAGED_LABELS, name="train", **extra_fields):
    return {"kind": kind, "metadata": {"name": name, "labels": labels}, **CONTENT_BY_KIND[kind], **extra_fields}


def expect_denial(reason_pattern):
    return pytest.raises(
        ApiRejectedError, match=f"ValidatingAdmissionPolicy 'rankwire-controller'.*denied request: .*{reason_pattern}"
    )


@pytest.fixture(scope="module")
def controller_account(plane):
    return plane.connect_as("rankwire", "rankwire-controller")


@pytest.fixture
def controller_api(controller_account, api):
    return controller_account.with_namespace(api.namespace)


def test_policy_has_no_type_errors(plane):
    path = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/rankwire-controller"
    wait_until(lambda: plane.api.call("GET", path)["status"].get("observedGeneration"))
    assert plane.api.call("GET", path)["status"]["typeChecking"] == {}


@pytest.mark.parametrize("kind", MUTABLE_KINDS)
def test_controller_can_write_managed_objects(api, controller_api, kind):
    controller_api.create(build_object(kind))
    controller_api.patch(kind, "train", {"metadata": {"annotations": {"a": "b"}}})
    with expect_denial("managed-by"):
        controller_api.patch(kind, "train", {"metadata": {"labels": None}})
    controller_api.delete(kind, "train")
    assert api.get(kind, "train") is None


@pytest.mark.parametrize("kind", MUTABLE_KINDS)
def test_controller_cannot_write_or_adopt_unmanaged_objects(api, controller_api, kind):
    with expect_denial("managed-by"):
        controller_api.create(build_object(kind, {}))
    api.create(build_object(kind, {"app.kubernetes.io/managed-by": "Helm"}))
    for patch in ({"annotations": {"a": "b"}}, {"labels": MANAGED_LABELS}):
        with expect_denial("managed-by"):
            controller_api.patch(kind, "train", {"metadata": patch})
    with expect_denial("managed-by"):
        controller_api.delete(kind, "train")


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("Service", {"type": "NodePort"}),
        ("Service", {"type": "ExternalName", "externalName": "other.example"}),
        ("Service", {"externalIPs": ["192.0.2.1"]}),
        ("Service", {"selector": {"rankwire.io/job": "train", "app": "database"}}),
        ("Service", {"selector": None}),
        ("NetworkPolicy", {"podSelector": None}),
        ("NetworkPolicy", {"podSelector": {"matchLabels": {"app": "database"}}}),
    ],
)
def test_controller_cannot_create_objects_for_other_pods_or_external_traffic(controller_api, kind, spec):
    with expect_denial("may make only"):
        controller_api.create(build_object(kind, spec=CONTENT_BY_KIND[kind]["spec"] | spec))


def test_controller_cannot_widen_scope_of_managed_objects(controller_api):
    for kind, spec in (("Service", {"type": "NodePort"}), ("NetworkPolicy", {"podSelector": None})):
        controller_api.create(build_object(kind))
        with expect_denial("may make only"):
            controller_api.patch(kind, "train", {"spec": spec})


def test_controller_can_create_only_opaque_secrets(controller_api):
    controller_api.create(build_object("Secret"), dryRun="All")
    token_secret = build_object("Secret", type="kubernetes.io/service-account-token")
    token_secret["metadata"]["annotations"] = {"kubernetes.io/service-account.name": "default"}
    tls_secret = build_object(
        "Secret", name="rankwire-tls", type="kubernetes.io/tls", stringData={"tls.crt": "", "tls.key": ""}
    )
    for secret in (token_secret, tls_secret):
        with expect_denial("only Opaque"):
            controller_api.create(secret)
    with expect_denial("managed-by"):
        controller_api.create(build_object("Secret", {}))
    controller_api.with_namespace("rankwire").create(tls_secret, dryRun="All")


@pytest.mark.parametrize("namespace", ["kube-system", "rankwire"])
@pytest.mark.parametrize("kind", CONTENT_BY_KIND)
def test_controller_cannot_write_in_excluded_namespaces(controller_account, namespace, kind):
    extra_fields = {"involvedObject": {"namespace": namespace}} if kind == "Event" else {}
    with expect_denial("leaves out"):
        controller_account.with_namespace(namespace).create(build_object(kind, **extra_fields), dryRun="All")


def test_controller_can_change_only_three_labels_of_configured_pod(api, controller_api):
    api.create(build_bare_pod("worker-0", plugins="pytorch", tasks="worker=1", job="train"))
    labels = {"rankwire.io/job": None, "rankwire.io/subdomain": None, "rankwire.io/excluded-from": "train"}
    patched_pod = controller_api.patch("Pod", "worker-0", {"metadata": {"labels": labels}})
    assert patched_pod["metadata"]["labels"]["rankwire.io/excluded-from"] == "train"
    for patch in (
        {"metadata": {"labels": {"app": "database"}}},
        {"metadata": {"labels": {"app": None}}},
        {"metadata": {"labels": {"tier": "web"}}},
        {"metadata": {"labels": {"rankwire.io/index": "7"}}},
        {"metadata": {"annotations": {"a": "b"}}},
        {"metadata": {"finalizers": ["example.com/keep"]}},
        {"spec": {"activeDeadlineSeconds": 1}},
    ):
        with expect_denial("may (not )?change"):
            controller_api.patch("Pod", "worker-0", patch)


def test_controller_cannot_change_unconfigured_pod(api, controller_api):
    api.create(build_manifest("Pod", "database", labels={"rankwire.io/task": "worker"}))
    with expect_denial("only pods that rankwire has configured"):
        controller_api.patch("Pod", "database", {"metadata": {"labels": {"rankwire.io/job": "train"}}})


def create_pod(api, kind="Job", plugins="restart"):
    """Return the only pod of a new workload of `kind`. The pod has `USER_FINALIZER`, so it outlives its deletion."""
    pod_spec = {"containers": [{"name": "main", "command": ["train"]}]}
    if kind == "Pod":
        return api.create(build_bare_pod("worker-0", pod_spec, plugins=plugins, tasks="worker=1", job="train"))
    workload = build_manifest(kind, "train", annotations=plugins and build_annotations(plugins=plugins), pod=pod_spec)
    workload["spec"]["template"]["metadata"]["finalizers"] = [USER_FINALIZER]
    api.create(workload)
    [pod] = api.wait_for_pods(1).values()
    return pod


@pytest.mark.parametrize("kind", ["Job", "StatefulSet"])
def test_controller_can_delete_supervised_pod(api, controller_api, kind):
    name = create_pod(api, kind)["metadata"]["name"]
    assert "deletionTimestamp" in controller_api.delete("Pod", name, gracePeriodSeconds=0)["metadata"]


def test_controller_can_remove_only_tracking_finalizer_of_supervised_pod(api, controller_api):
    name = create_pod(api)["metadata"]["name"]
    for finalizers in (None, [TRACKING_FINALIZER], [USER_FINALIZER, "example.com/other"]):
        with expect_denial("may only remove batch.kubernetes.io/job-tracking"):
            controller_api.patch("Pod", name, {"metadata": {"finalizers": finalizers}})
    patched_pod = controller_api.patch("Pod", name, {"metadata": {"finalizers": [USER_FINALIZER]}})
    assert patched_pod["metadata"]["finalizers"] == [USER_FINALIZER]
    with expect_denial("may only remove"):
        controller_api.patch("Pod", name, {"metadata": {"finalizers": [USER_FINALIZER, TRACKING_FINALIZER]}})


@pytest.mark.parametrize("plugins", [None, "pytorch"], ids=["not opted in", "without restart"])
def test_controller_cannot_delete_or_change_unsupervised_pod(api, controller_api, plugins):
    pod = create_pod(api, plugins=plugins)
    name = pod["metadata"]["name"]
    with expect_denial("may delete only"):
        controller_api.delete("Pod", name)
    for patch in ({"finalizers": [USER_FINALIZER]}, {"labels": {"rankwire.io/supervised": "true"}}):
        with expect_denial("may (not )?change"):
            controller_api.patch("Pod", name, {"metadata": patch})
    for method, subresource, body in (
        ("POST", "eviction", {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}),
        ("PATCH", "status", {"status": {"phase": "Failed"}}),
    ):
        with pytest.raises(ApiRejectedError, match=f'resource "pods/{subresource}"'):
            controller_api.call(method, f"{api.build_path('Pod', name)}/{subresource}", body)
    assert api.get("Pod", name)["metadata"] == pod["metadata"]


def test_controller_cannot_delete_supervised_pod_that_nothing_would_recreate(api, controller_api):
    with expect_denial("may delete only"):
        controller_api.delete("Pod", create_pod(api, "Pod")["metadata"]["name"])


def create_externally_managed_job(api, workload):
    """Create `workload` with a `managedBy` that the Job controller ignores, and return the path of its status."""
    workload["spec"]["managedBy"] = "example.com/test"
    api.create(workload)
    path = api.build_path("Job", "train") + "/status"
    api.call("PATCH", path, {"status": {"conditions": [SUSPENDED_CONDITION], "active": 1}})
    return path


@pytest.mark.parametrize("condition_type", ["SuccessCriteriaMet", "FailureTarget"])
def test_controller_can_add_only_terminal_condition_to_annotated_job(api, controller_api, condition_type):
    path = create_externally_managed_job(api, build_job())
    condition = {"type": condition_type, "status": "True"}
    for patch in (
        {"status": {"conditions": [condition]}},
        {"status": {"conditions": [SUSPENDED_CONDITION, {"type": "Other", "status": "True"}]}},
        {"status": {"active": 2}},
        {"status": {"active": None}},
        {"metadata": {"labels": {"a": "b"}}},
        {"metadata": {"annotations": {"a": "b"}}},
    ):
        with expect_denial("may (only add|not change)"):
            controller_api.call("PATCH", path, patch)
    patched_job = controller_api.call("PATCH", path, {"status": {"conditions": [SUSPENDED_CONDITION, condition]}})
    assert patched_job["status"]["conditions"][-1]["type"] == condition_type


def test_controller_cannot_terminate_job_without_annotations(api, controller_api):
    path = create_externally_managed_job(api, build_manifest("Job", "train"))
    with expect_denial("only Jobs whose pod template"):
        controller_api.call(
            "PATCH",
            path,
            {"status": {"conditions": [SUSPENDED_CONDITION, {"type": "FailureTarget", "status": "True"}]}},
        )


@pytest.mark.parametrize("kind", ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"])
def test_controller_can_change_only_ca_bundle_of_webhook_configuration(controller_account, webhook, kind):
    original, *other_webhooks = controller_account.get(kind, "rankwire")["webhooks"]

    def patch_webhooks(*webhooks):
        patch = {"webhooks": [*webhooks, *other_webhooks]}
        return controller_account.call("PATCH", controller_account.build_path(kind, "rankwire"), patch, dryRun="All")

    patch_webhooks(original | {"clientConfig": original["clientConfig"] | {"caBundle": "YQ=="}})
    for webhooks in (
        [original | {"clientConfig": original["clientConfig"] | {"url": "https://other.example"}}],
        [original | {"matchConditions": []}],
        [original | {"namespaceSelector": {}}],
        [original, original | {"name": "second.rankwire.io"}],
        [],
    ):
        with expect_denial("only the caBundle"):
            patch_webhooks(*webhooks)


@pytest.mark.parametrize(
    "values",
    [
        "tls.mode=cert-manager",
        "webhook.hostNetwork=true,webhook.port=10260",
        "recovery.replaceLostPods=false,recovery.replaceFailingPods=false",
    ],
)
def test_api_server_accepts_chart_with_non_default_values(api, require_program, values):
    command = [
        require_program("helm"),
        "template",
        ROOT / "manifests/chart",
        f"--namespace={api.namespace}",
        f"--set={values}",
    ]
    for manifest in yaml.safe_load_all(subprocess.check_output(command)):
        if manifest["kind"] in ("Deployment", "ValidatingAdmissionPolicy"):
            manifest["metadata"]["name"] = "other"
            api.with_namespace(manifest["metadata"].get("namespace")).create(
                manifest, dryRun="All", fieldValidation="Strict"
            )
