import base64
import json
import re
import shutil
import subprocess

import httpx
import pytest
import yaml

from tests.support.api import ROOT, get_env, wait_until
from tests.support.processes import Process, find_free_port, run_command


@pytest.fixture
def render(require_program):
    def render_chart(*options, namespace="default"):
        command = [
            require_program("helm"),
            "template",
            "rankwire",
            ROOT / "manifests/chart",
            "--namespace",
            namespace,
            *options,
        ]
        return subprocess.check_output(command, text=True)

    return render_chart


def filter_by_kind(text, kind):
    return [manifest for manifest in yaml.safe_load_all(text) if manifest and manifest["kind"] == kind]


def test_install_yaml_matches_chart_and_has_no_keys(render):
    installed = (ROOT / "manifests/install.yaml").read_text()
    assert installed == render(), "run `make manifests`"
    assert "caBundle:" not in installed
    assert filter_by_kind(installed, "Secret") == []


def test_release_namespace_is_excluded(render):
    text = render(namespace="platform")
    [configuration] = filter_by_kind(text, "MutatingWebhookConfiguration")
    assert configuration["webhooks"][0]["namespaceSelector"]["matchExpressions"][0]["values"] == [
        "kube-system",
        "platform",
    ]
    assert filter_by_kind(text, "Namespace") == []


def test_cert_manager_mode_grants_no_certificate_access(render):
    text = render("--set=tls.mode=cert-manager")
    [serving] = [
        manifest for manifest in filter_by_kind(text, "Certificate") if manifest["spec"]["secretName"] == "rankwire-tls"
    ]
    assert "rankwire-webhook.rankwire.svc" in serving["spec"]["dnsNames"]
    assert text.count(f"inject-ca-from: rankwire/{serving['metadata']['name']}") == 2
    assert [role["metadata"]["namespace"] for role in filter_by_kind(text, "Role")] == ["kube-node-lease"]
    assert "--certificate-secret" not in text


def test_secret_mode_requires_ca_bundle(render):
    with pytest.raises(subprocess.CalledProcessError):
        render("--set=tls.mode=secret")
    assert render("--set=tls.mode=secret,tls.caBundle=PEM").count(base64.b64encode(b"PEM").decode()) == 4


def test_prometheus_loads_alert_rules(render, require_program, tmp_path):
    text = render("--set=monitoring.alerts=true,monitoring.serviceMonitor=true")
    assert filter_by_kind(text, "ServiceMonitor")
    [rules] = filter_by_kind(text, "PrometheusRule")
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules["spec"]))
    (tmp_path / "prometheus.yml").write_text("rule_files: [rules.yaml]")
    address = f"127.0.0.1:{find_free_port()}"
    with Process([require_program("prometheus"), f"--web.listen-address={address}"], tmp_path / "log", cwd=tmp_path):
        wait_until(lambda: httpx.get(f"http://{address}/-/ready", trust_env=False).is_success)
        groups = httpx.get(f"http://{address}/api/v1/rules", trust_env=False).json()["data"]["groups"]
    expected_names = {rule["alert"] for group in rules["spec"]["groups"] for rule in group["rules"]}
    assert {rule["name"] for group in groups for rule in group["rules"]} == expected_names


def test_dashboard_config_map_has_unchanged_dashboard_and_grafana_label(render):
    [config_map] = filter_by_kind(render("--set=monitoring.dashboard=true"), "ConfigMap")
    expected_dashboard = json.loads((ROOT / "manifests/chart/dashboard.json").read_text())
    assert json.loads(config_map["data"]["rankwire.json"]) == expected_dashboard
    assert config_map["metadata"]["labels"] == {"grafana_dashboard": "1"}


def test_kustomize_overrides_image(require_program, tmp_path):
    shutil.copytree(ROOT / "manifests", tmp_path / "base")
    overlay = {"resources": ["base"], "images": [{"name": "rankwire", "newName": "registry.example/rankwire"}]}
    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
    text = subprocess.check_output([require_program("kubectl"), "kustomize", tmp_path], text=True)
    assert text.count("image: registry.example/rankwire:") == 2


def get_pod_specs(text):
    return {
        manifest["metadata"]["name"]: manifest["spec"]["template"]["spec"]
        for manifest in filter_by_kind(text, "Deployment")
    }


def test_pods_set_no_user_id_and_image_is_non_root(render):
    for spec in get_pod_specs(render()).values():
        contexts = spec["securityContext"] | spec["containers"][0]["securityContext"]
        assert contexts["runAsNonRoot"]
        assert contexts.keys().isdisjoint({"runAsUser", "runAsGroup", "fsGroup"})
    assert re.search(r"^USER [1-9]\d*:\d+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)


@pytest.mark.parametrize("mode", ["controller", "cert-manager"])
def test_webhook_configurations_disable_aks_enforcer(render, mode):
    text = render(f"--set=tls.mode={mode}")
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        assert filter_by_kind(text, kind)[0]["metadata"]["annotations"]["admissions.enforcer/disabled"] == "true"


def test_host_network_requires_non_kubelet_port(render, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        render("--set=webhook.hostNetwork=true")
    assert "set webhook.port" in capfd.readouterr().err
    text = render("--set=webhook.hostNetwork=true,webhook.port=10260")
    spec = get_pod_specs(text)["rankwire-webhook"]
    [container] = spec["containers"]
    assert spec["hostNetwork"] is True
    assert container["ports"][0]["containerPort"] == 10260
    assert "--port=10260" in container["args"]
    assert (
        filter_by_kind(text, "Namespace")[0]["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "privileged"
    )


def test_log_level_and_env_reach_both_deployments(render):
    proxy = {"HTTPS_PROXY": "http://proxy.test:3128", "NO_PROXY": "10.96.0.0/12,.svc"}
    env_json = json.dumps([{"name": name, "value": value} for name, value in proxy.items()])
    for spec in get_pod_specs(render(f"--set-json=env={env_json}", "--set=logLevel=debug")).values():
        assert get_env(spec["containers"][0]).items() >= (proxy | {"RANKWIRE_LOG_LEVEL": "debug"}).items()


def test_controller_and_policy_exclude_same_namespaces(render):
    text = render("--set=webhook.excludedNamespaces={a,b}", namespace="platform")
    assert (
        get_env(get_pod_specs(text)["rankwire-controller"]["containers"][0])["RANKWIRE_EXCLUDE_NAMESPACE"]
        == "a b platform"
    )
    [policy] = filter_by_kind(text, "ValidatingAdmissionPolicy")
    assert '["a","b","platform"]' in policy["spec"]["validations"][0]["expression"]
    assert "serviceaccount:platform:rankwire-controller" in policy["spec"]["matchConditions"][0]["expression"]


def test_service_monitor_trusts_ca_bundle_in_secret_mode(render):
    text = render("--set=tls.mode=secret,tls.caBundle=PEM,monitoring.serviceMonitor=true")
    [monitor] = filter_by_kind(text, "ServiceMonitor")
    [authority] = filter_by_kind(text, "ConfigMap")
    reference = monitor["spec"]["endpoints"][1]["tlsConfig"]["ca"]["configMap"]
    assert authority["metadata"]["name"] == reference["name"]
    assert authority["data"][reference["key"]] == "PEM"


def test_chart_requires_kubernetes_1_31(render):
    assert render("--kube-version=1.31.2-eks-7f9249a")
    with pytest.raises(subprocess.CalledProcessError):
        render("--kube-version=1.30.9")


def test_both_deployments_listen_on_all_addresses(render):
    webhook, controller = (
        get_pod_specs(render())[f"rankwire-{name}"]["containers"][0] for name in ("webhook", "controller")
    )
    assert "--host=" in webhook["args"]
    assert "--metrics-host=" in controller["args"]


def list_grants(text):
    """Return a `role verb resource` string for each permission in the roles of the rendered chart `text`."""
    roles = filter_by_kind(text, "ClusterRole") + filter_by_kind(text, "Role")
    return {
        f"{role['metadata']['name']} {verb} {resource}"
        for role in roles
        for rule in role["rules"]
        for verb in rule["verbs"]
        for resource in rule["resources"]
    }


def test_disabled_recovery_removes_its_permissions_and_status_webhook(render):
    switches = yaml.safe_load((ROOT / "manifests/chart/values.yaml").read_text())["recovery"]
    text = render(*(f"--set=recovery.{switch}=false" for switch in switches))
    assert list_grants(render()) - list_grants(text) == {
        "rankwire-webhook get configmaps",
        "rankwire-controller delete pods",
        *(f"rankwire-controller {verb} leases" for verb in ("get", "list", "watch")),
    }
    [configuration] = filter_by_kind(text, "MutatingWebhookConfiguration")
    assert [webhook["name"] for webhook in configuration["webhooks"]] == ["pods.rankwire.io"]


@pytest.mark.parametrize("component", ["webhook", "controller"])
def test_every_variable_is_an_option_of_its_command(render, component):
    [container] = get_pod_specs(render())[f"rankwire-{component}"]["containers"]
    help_text = run_command(container["args"][0], "--help").stdout
    assert [name for name in get_env(container) if name not in help_text] == []


def test_report_url_names_controller_service(render):
    text = render(namespace="platform")
    webhook, controller = (
        get_pod_specs(text)[f"rankwire-{name}"]["containers"][0] for name in ("webhook", "controller")
    )
    [service] = [
        entry for entry in filter_by_kind(text, "Service") if entry["metadata"]["name"] == "rankwire-controller"
    ]
    port = get_env(controller)["RANKWIRE_REPORT_PORT"]
    assert get_env(webhook)["RANKWIRE_REPORT_URL"] == f"http://rankwire-controller.platform.svc:{port}"
    assert {"name": "reports", "port": int(port)} in service["spec"]["ports"]


def test_controller_has_two_replicas_spread_over_nodes(render):
    [spec] = [
        entry["spec"] for entry in filter_by_kind(render(), "Deployment") if "controller" in entry["metadata"]["name"]
    ]
    constraint = spec["template"]["spec"]["topologySpreadConstraints"][0]
    assert spec["replicas"] == 2
    assert constraint["topologyKey"] == "kubernetes.io/hostname"
    assert constraint["labelSelector"] == spec["selector"]
