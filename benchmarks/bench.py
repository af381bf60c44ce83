"""A control plane, and the servers that are measured beside it."""

import contextlib
import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

from benchmarks.inputs import HOOK
from tests.support.api import wait_until
from tests.support.binaries import find_program
from tests.support.control_plane import ControlPlane
from tests.support.manifests import build_bare_pod
from tests.support.processes import RANKWIRE, TlsServer, start_webhook

BENCHMARK_DIRECTORY = Path(__file__).parent
MUTATING = "MutatingWebhookConfiguration"
# Each server gets the last core, and the load generator the first.
_CORES = sorted(os.sched_getaffinity(0))
SINGLE_CORE_PREFIX = ("taskset", "-c", str(_CORES[-1]))
_WITH_CEL = (
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
)
_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived", "ResponseStarted"],
    "rules": [{"level": "Metadata", "users": ["system:serviceaccount:rankwire:rankwire-controller"]}],
}


def select_namespaces(*apis):
    names = [api.namespace for api in apis]
    return {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": names}]}


class Bench(contextlib.ExitStack):
    def __init__(self, directory, options):
        super().__init__()
        self.directory = directory
        self.seconds = options.seconds
        self.chart = options.chart
        self.release = options.release

    def start(self):
        (self.directory / "audit.json").write_text(json.dumps(_AUDIT_POLICY))
        audit = (f"--audit-policy-file={self.directory}/audit.json", f"--audit-log-path={self.directory}/audit.log")
        self.plane = self.enter_context(ControlPlane(self.directory, *_WITH_CEL, *audit, "--audit-log-maxsize=4096"))
        self.plane.install_rbac()
        self._audit_log = self.enter_context((self.directory / "audit.log").open())
        self.kubeconfig = self.plane.create_kubeconfig("rankwire", "rankwire-webhook")
        self.rankwire = self.enter_context(self.start_rankwire("rankwire"))
        command = [
            *SINGLE_CORE_PREFIX,
            RANKWIRE[0],
            BENCHMARK_DIRECTORY / "baseline.py",
            "{port}",
            "{certificate}",
            "{key}",
            self.directory,
        ]
        self.baseline = self.enter_context(TlsServer(command, self.directory / "baseline"))

    def count_controller_calls(self):
        """Count the controller account's requests by verb, since the previous call."""
        return Counter(json.loads(line)["verb"] for line in self._audit_log)

    def start_rankwire(self, name):
        return start_webhook(
            self.directory / name, program=(*SINGLE_CORE_PREFIX, *RANKWIRE), kubeconfig=self.kubeconfig
        )

    def start_release(self):
        """Start the webhook of the commit in --release, on this environment's interpreter and libraries."""
        source = self.directory / "release-source"
        source.mkdir()
        archive = subprocess.check_output(["git", "archive", self.release, "app"], cwd=BENCHMARK_DIRECTORY.parent)
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        program = (*SINGLE_CORE_PREFIX, "env", f"PYTHONPATH={source / 'app'}", *RANKWIRE)
        return start_webhook(self.directory / "release", program=program, kubeconfig=self.kubeconfig)

    def start_opa(self):
        owners = {}
        for job in self.plane.api.list("Job"):
            sizes = {"completions": job["spec"]["completions"]}
            owners.setdefault(job["metadata"]["namespace"], {})[job["metadata"]["name"]] = sizes
        (self.directory / "jobs.json").write_text(json.dumps({"jobs": owners, "hook": HOOK}))
        command = [
            *SINGLE_CORE_PREFIX,
            find_program("opa"),
            "run",
            "--server",
            "--skip-version-check",
            "--log-level=error",
        ]
        command += ["--addr=127.0.0.1:{port}", "--tls-cert-file={certificate}", "--tls-private-key-file={key}"]
        return TlsServer(
            [*command, BENCHMARK_DIRECTORY / "policy.rego", self.directory / "jobs.json"],
            self.directory / "opa",
            ready="/health",
        )

    def enable_admission(self, server, api, *other_apis):
        self.plane.register_webhook(server, namespaceSelector=select_namespaces(api, *other_apis))
        probe = build_bare_pod("probe", plugins="env", tasks="worker=1")
        wait_until(lambda: api.create(probe, dryRun="All")["spec"].get("subdomain"))

    def capture_reviews(self, scenario, job_count):
        """Create `job_count` Jobs, and return a file with the API server's review of each pod on a line."""
        api = self.plane.api.create_namespace()
        self.plane.register_webhook(
            self.baseline, name=api.namespace, path="/record", namespaceSelector=select_namespaces(api)
        )
        review_file = self.directory / api.namespace
        probe = {"kind": "Pod", **scenario.build_job("probe")["spec"]["template"]}
        probe["metadata"]["name"] = "probe"
        wait_until(lambda: api.create(probe, dryRun="All") and review_file.exists())
        review_file.unlink()
        for index in range(job_count):
            api.create(scenario.build_job(f"run{index}"))
        wait_until(
            lambda: review_file.exists() and review_file.read_bytes().count(b"\n") >= job_count * scenario.size, 120
        )
        self.plane.api.delete(MUTATING, api.namespace)
        return review_file

    def measure_review_cpu(self, server, reviews, path="/mutate"):
        """Return the server's CPU time per review in microseconds, under load from 16 connections."""
        command = ["taskset", "-c", str(_CORES[0]), find_program("wrk"), "-t1", "-c16", f"-d{self.seconds}s"]
        before = server.get_cpu_seconds()
        output = subprocess.check_output(
            [*command, "-s", BENCHMARK_DIRECTORY / "load.lua", server.url + path, reviews], text=True
        )
        assert "Non-2xx" not in output, output
        return 1e6 * (server.get_cpu_seconds() - before) / int(re.search(r"(\d+) requests in", output)[1])


def print_table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
