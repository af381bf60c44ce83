"""Subprocesses of rankwire, bound to loopback and isolated from the ambient kubeconfig."""

import contextlib
import json
import os
import socket
import ssl
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from rankwire import pki
from tests.support.api import wait_until

RANKWIRE = (sys.executable, "-m", "rankwire")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def build_environment(kubeconfig=os.devnull, **variables):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("KUBE", "RANKWIRE_"))}
    return {**inherited, "KUBECONFIG": str(kubeconfig), **variables}


def run_command(*arguments, stdin=None, kubeconfig=os.devnull):
    command = [*RANKWIRE, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=build_environment(kubeconfig), timeout=120
    )


def write_certificate(directory, authority=None, lifetime=timedelta(days=1)):
    authority = authority or pki.create_authority(timedelta(days=1))
    certificate_pair = pki.issue_certificate(authority, ["127.0.0.1"], lifetime)
    (directory / "tls.key").write_bytes(certificate_pair.key_pem)
    (directory / "tls.crt").write_bytes(pki.encode_pem([certificate_pair.certificate]))
    (directory / "ca.crt").write_bytes(pki.encode_pem([authority.certificate]))
    return authority


def write_kubeconfig(path, cluster, token="none"):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    path.write_text(json.dumps(config))
    return path


class Process(contextlib.AbstractContextManager):
    def __init__(self, command, log, env=None, cwd=None):
        self.log = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=env, cwd=cwd)

    def __exit__(self, *_):
        self.popen.kill()
        self.popen.wait()

    def read_log_records(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def get_memory_mib(self, field="VmRSS"):
        status = Path(f"/proc/{self.popen.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1024

    def get_cpu_seconds(self):
        schedstat_paths = Path(f"/proc/{self.popen.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in schedstat_paths) / 1e9


class TlsServer(Process):
    """An HTTPS server process. The placeholders `{port}`, `{certificate}` and `{key}` in `command` are substituted."""

    def __init__(self, command, directory, kubeconfig=os.devnull, ready="/readyz", cwd=None):
        directory.mkdir(exist_ok=True)
        if not (directory / "ca.crt").exists():
            write_certificate(directory)
        self.directory = directory
        self.port = find_free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        values = {"port": self.port, "certificate": directory / "tls.crt", "key": directory / "tls.key"}
        arguments = [str(argument).format(**values) for argument in command]
        super().__init__(arguments, directory / "log", env=build_environment(kubeconfig), cwd=cwd)
        self.http = self.create_client()
        try:
            if ready:
                wait_until(lambda: self.http.get(ready).is_success, 60, interval=0.02)
        except BaseException:
            self.__exit__()
            raise

    def create_ssl_context(self):
        return ssl.create_default_context(cafile=self.directory / "ca.crt")

    def create_client(self, context=None):
        return httpx.Client(base_url=self.url, verify=context or self.create_ssl_context(), timeout=20, trust_env=False)

    def get_metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def start_webhook(directory, *options, program=RANKWIRE, **server_options):
    command = [*program, "serve", "--port={port}", "--tls-cert={certificate}", "--tls-key={key}", *options]
    return TlsServer(command, directory, **server_options)


def start_controller(directory, kubeconfig, *options):
    return Process([*RANKWIRE, "controller", *options], directory / "controller.log", build_environment(kubeconfig))
