"""The jobs' metrics as a real Prometheus scrapes them from two controller replicas, and the chart's queries."""

import contextlib
import json
import re
import time

import httpx
import pytest
import yaml

from rankwire.supervisor.notices import FailureReason
from rankwire.supervisor.progress import Activity, Progress, Stall, StallKind
from rankwire.supervisor.status import CauseCount, RestartHistory
from tests.cluster.reporters import create_reporters
from tests.support.api import ROOT, wait_until
from tests.support.kubelet import set_status
from tests.support.processes import Process, find_free_port, start_controller

CHART_DIRECTORY = ROOT / "manifests/chart"
LABEL_VALUES_PATTERN = re.compile(r"label_values\((.*), (\w+)\)")


@pytest.fixture
def start_replica(plane, tmp_path_factory):
    """Return a function that starts a controller with `metrics_port`, and returns a client for its report port."""
    kubeconfig = plane.create_kubeconfig("rankwire", "rankwire-controller")
    with contextlib.ExitStack() as stack:

        def start_process(metrics_port):
            port = find_free_port()
            options = (f"--report-port={port}", f"--metrics-port={metrics_port}")
            stack.enter_context(start_controller(tmp_path_factory.mktemp("controller"), kubeconfig, *options))
            return stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False))

        yield start_process


@pytest.fixture
def metrics_ports():
    return [find_free_port(), find_free_port()]


@pytest.fixture
def run_query(require_program, webhook, metrics_ports, tmp_path):
    """Start a Prometheus that scrapes the webhook and `metrics_ports`, and return a function for instant queries."""
    # The ServiceMonitor also gives each target the labels `job` and `namespace`.
    targets = {"targets": [f"127.0.0.1:{port}" for port in metrics_ports], "labels": {"namespace": "rankwire"}}
    webhook_job = {
        "job_name": "webhook",
        "scheme": "https",
        "tls_config": {"ca_file": str(webhook.directory / "ca.crt")},
        "static_configs": [{"targets": [f"127.0.0.1:{webhook.port}"]}],
    }
    config = {
        "global": {"scrape_interval": "500ms"},
        "scrape_configs": [{"job_name": "controller", "static_configs": [targets]}, webhook_job],
    }
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{find_free_port()}"
    command = [require_program("prometheus"), f"--web.listen-address={address}"]
    with (
        Process(command, tmp_path / "log", cwd=tmp_path),
        httpx.Client(base_url=f"http://{address}", trust_env=False) as client,
    ):

        def query_prometheus(expression):
            response = client.get("/api/v1/query", params={"query": expression})
            assert response.is_success, f"{expression}: {response.text}"
            return response.json()["data"]["result"]

        yield query_prometheus


def list_dashboard_queries():
    dashboard = json.loads((CHART_DIRECTORY / "dashboard.json").read_text())
    variables = [variable for variable in dashboard["templating"]["list"] if variable["type"] == "query"]
    return [
        *(LABEL_VALUES_PATTERN.sub(r"count by (\2) (\1) unless vector(0)", row["query"]) for row in variables),
        *(target["expr"] for panel in dashboard["panels"] for target in panel["targets"]),
    ]


def load_alert_expressions():
    groups = yaml.safe_load((CHART_DIRECTORY / "alerts.yaml").read_text())["groups"]
    return {group["name"]: {rule["alert"]: rule["expr"] for rule in group["rules"]} for group in groups}


def report_status(leader, client, sequence, *, activity, stall_kind=None, restart_count=0):
    progress = Progress(
        start_time=1000, time=time.time(), activity=activity, step_count=7, step_seconds=0.25, training_seconds=50
    )
    leader.send_report(
        client,
        sequence=sequence,
        progress=progress,
        stall=stall_kind and Stall(stall_kind, 1000, (), rank_count=0, world_size=1),
        history=RestartHistory(cause_counts=(CauseCount(FailureReason.STALLED, restart_count),)),
    )


def test_chart_queries_return_data_until_job_is_deleted(api, start_replica, metrics_ports, run_query):
    client = start_replica(metrics_ports[0])
    leaders = {name: create_reporters(api, 1, name)[0] for name in ("stalled", "straggler", "healthy")}
    for leader in leaders.values():
        set_status(api, leader.pod, phase="Running")
    wait_until(lambda: client.get("/").status_code, timeout=60)
    stalled_fields = {"activity": Activity.STALLED, "stall_kind": StallKind.STALLED}
    report_status(leaders["stalled"], client, 1, **stalled_fields)
    report_status(leaders["straggler"], client, 1, activity=Activity.TRAINING, stall_kind=StallKind.STRAGGLER)
    report_status(leaders["healthy"], client, 1, activity=Activity.TRAINING)
    selector = f'job_namespace="{api.namespace}"'

    def query_job_names(expression):
        labels = (series["metric"] for series in run_query(expression))
        return sorted(label["job_name"] for label in labels if label["job_namespace"] == api.namespace)

    wait_until(lambda: "stalled" in query_job_names('rankwire_job_restarts_total{cause="stalled"} == 0'), timeout=60)
    report_status(leaders["stalled"], client, 2, **stalled_fields, restart_count=3)
    # This replica has received no report, as after a restart.
    start_replica(metrics_ports[1])
    expected_values = {
        'rankwire_job_restarts_total{cause="stalled", ': 3,
        "rankwire_job_steps_total{": 7,
        "rankwire_job_step_seconds{": 0.25,
        'rankwire_job_activity_seconds{activity="training", ': 50,
        "rankwire_job_stalled{": 1,
        "rankwire_job_straggler{": 0,
    }
    for prefix, value in expected_values.items():
        expression = f'{prefix}{selector}, job_name="stalled"}} == {value}'
        wait_until(lambda expression=expression: len(run_query(expression)) == 2, timeout=60)

    for query in list_dashboard_queries():
        assert run_query(query.replace("$namespace", api.namespace).replace("$job", ".*")), query
    alerts = load_alert_expressions()
    expected_job_names = {name: ["straggler" if "Straggler" in name else "stalled"] for name in alerts["rankwire-jobs"]}

    def has_expected_alerts():
        assert {name: query_job_names(query) for name, query in alerts["rankwire-jobs"].items()} == expected_job_names
        return True

    wait_until(has_expected_alerts)
    # A healthy installation raises none of the other alerts, so check that they are valid and their metrics exist.
    for expression in alerts["rankwire"].values():
        run_query(expression)
        for metric_name in re.findall(r"rankwire_\w+", expression):
            wait_until(lambda metric_name=metric_name: run_query(metric_name))

    api.delete("Job", "stalled")
    all_series = f'count by (job_namespace, job_name) ({{__name__=~"rankwire_job_.*", {selector}}})'
    wait_until(lambda: query_job_names(all_series) == ["healthy", "straggler"], timeout=60)
