"""Supervisors' reports, sent with the tokens of a job's pods."""

import time

from prometheus_client.parser import text_string_to_metric_families

from rankwire.supervisor.notices import Failure, FailureReason
from rankwire.supervisor.status import (
    REPORT_AUDIENCE,
    REPORT_PATH,
    STATUS_VERSION,
    Phase,
    RestartHistory,
    SupervisorStatus,
    encode_status,
    parse_status,
)
from tests.cluster.objects import get_uid
from tests.support.api import wait_until
from tests.support.manifests import build_job


class Reporter:
    """A pod's name and report token."""

    def __init__(self, api, pod, audiences=(REPORT_AUDIENCE,)):
        self.pod = pod
        self.name = pod["metadata"]["name"]
        spec = {"audiences": list(audiences), "boundObjectRef": {"kind": "Pod", "name": self.name}}
        token_request = api.call("POST", api.build_path("ServiceAccount", "default") + "/token", {"spec": spec})
        self.token = token_request["status"]["token"]

    def post_body(self, client, body):
        return client.post(REPORT_PATH, content=body, headers={"Authorization": f"Bearer {self.token}"}, timeout=30)

    def build_body(self, **fields):
        defaults = {"pod": self.name, "phase": Phase.RUNNING, "instance": self.name, "attempt": 0, "max_restarts": 6}
        return encode_status(SupervisorStatus(STATUS_VERSION, **defaults | fields))

    def send_report(self, client, **fields):
        """Send a report until it is accepted, as a supervisor does, and return the stored status."""

        def post_report():
            response = self.post_body(client, self.build_body(**fields))
            assert response.status_code == 200, response.text
            return response.content

        return parse_status(wait_until(post_report))


def create_reporters(api, size=2, name="train", plugins="pytorch,restart"):
    job = api.create(
        build_job(name, size, pod={"containers": [{"name": "main", "command": ["train"]}]}, plugins=plugins)
    )
    pods = api.wait_for_pods(size, labelSelector=f"controller-uid={get_uid(job)}")
    return [Reporter(api, pod) for _, pod in sorted(pods.items())]


def build_restart_fields(pod_name, **failure_fields):
    failure = Failure(pod_name, 1, FailureReason.EXITED, time.time(), code_or_signal=3, **failure_fields)
    history = RestartHistory(lineage="first", total_restart_count=1, counted_restart_count=1)
    return {"sequence": 2, "attempt": 1, "failures": (failure,), "history": history}


def read_stored_status(api):
    return parse_status(api.get("ConfigMap", "train-status")["data"]["supervisor"])


def count_api_requests(plane, resource, verbs):
    lines = plane.api.http.get("/metrics").text.splitlines()
    text = "\n".join(line for line in lines if line.startswith("apiserver_request_total"))
    samples = [*family.samples for family in text_string_to_metric_families(text)]
    return sum(value for _, labels, value, *_ in samples if labels["resource"] == resource and labels["verb"] in verbs)
