"""Third-party plugins, discovered through their entry points."""

import json
import subprocess
import sys

import pytest

from tests.support.admission import apply_patch, build_review
from tests.support.api import ROOT, get_env
from tests.support.manifests import build_bare_pod, build_job
from tests.support.processes import RANKWIRE, build_environment, start_webhook

PLUGIN_SOURCE = '''
from rankwire.plugins import Flags, Plugin, PodConfig, Role, Roles
from rankwire.plugins.builtin.jax import Jax

class Twin(Jax):
    """A plugin that shares the flags class of another plugin."""
    name = "twin"

    def configure_pod(self, position, pod):
        return PodConfig({"TWIN_PORT": str(self.flags.port)})

class Stack(Plugin):
    """A plugin whose dependency is earlier in the registry and has dependencies itself."""
    name = "stack"
    flags_model = Flags

    @classmethod
    def requires(cls, flags):
        return {"mpi": {"port": "2200"}}

    def configure_pod(self, position, pod):
        return PodConfig({})

class RingFlags(Flags):
    node: Role = None

class Ring(Plugin):
    """A plugin without a role named worker."""
    name = "ring"
    flags_model = RingFlags

    def __init__(self, context):
        super().__init__(context)
        self.roles = Roles(self.name, self.job, {"node": self.flags.node})

    def configure_pod(self, position, pod):
        return PodConfig({"RING_RANK": str(self.roles.get_rank(position.task, position.index))})
'''


def write_package(directory, source, **entry_points):
    """Write a distribution with the module `source` and `entry_points` into `directory`, and return `directory`."""
    (directory / "sample.py").write_text(source)
    (directory / "sample-1.dist-info").mkdir()
    (directory / "sample-1.dist-info/METADATA").write_text("Name: sample\nVersion: 1\n")
    lines = "".join(f"{name} = sample:{value}\n" for name, value in entry_points.items())
    (directory / "sample-1.dist-info/entry_points.txt").write_text(f"[rankwire.plugins]\n{lines}")
    return directory


def run_rankwire(directory, *arguments, stdin=None):
    env = build_environment(PYTHONPATH=str(directory))
    return subprocess.run(
        [*RANKWIRE, *arguments], input=stdin, env=env, cwd=directory, capture_output=True, text=True, timeout=60
    )


def test_webhook_serves_example_plugin_after_install(tmp_path, monkeypatch):
    offline_options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--target", tmp_path / "packages"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline_options, ROOT / "examples/plugin"], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "packages"))
    pod = build_bare_pod("a-worker-1", plugins="{acme: [--port=9]}", tasks="master=1,worker=2")
    with start_webhook(tmp_path / "server") as server:
        env = get_env(apply_patch(pod, server.http.post("/mutate", json=build_review(pod)))["spec"]["containers"][0])
    assert env == {"ACME_LEADER": "a-master-0.a:9", "ACME_SIZE": "3", "ACME_RANK": "2"}


def test_manual_contains_example_source():
    source = (ROOT / "examples/plugin/rankwire_acme.py").read_text()
    assert source.partition("\n\n")[2] in (ROOT / "docs/extending.md").read_text()


def test_plugins_support_separate_flags_dependencies_and_custom_roles(tmp_path):
    directory = write_package(tmp_path, PLUGIN_SOURCE, twin="Twin", stack="Stack", ring="Ring")
    workloads = [
        build_job("a", 1, plugins="{jax: [--port=1], twin: [--port=2]}"),
        build_job("b", 2, plugins="stack"),
        build_job("c-node", 2, plugins="ring", tasks="node=2,board=1"),
        build_job("d-board", 1, plugins="ring", tasks="node=2,board=1"),
    ]
    output = json.loads(run_rankwire(directory, "explain", "-o", "json", "-", stdin=json.dumps(workloads)).stdout)
    env = {pod["hostname"]: pod["containers"]["main"] for pod in output["pods"]}
    assert env["a-0"]["JAX_COORDINATOR_ADDRESS"] == "a-0.a:1"
    assert env["a-0"]["TWIN_PORT"] == "2"
    assert env["b-0"]["MPI_HOST"] == "b-0.b,b-1.b"
    assert env["b-1"]["VC_WORKER_NUM"] == "2"
    assert env["c-node-1"]["RING_RANK"] == "1"
    assert "task board has no role in ring" in output["refusals"][0]


@pytest.mark.parametrize(
    ("source", "name", "expected_reason"),
    [
        ("import absent", "sample", "No module named 'absent'"),
        ("Twin = 1", "sample", "not a subclass of Plugin"),
        (PLUGIN_SOURCE, "sample", "name is 'twin' and the entry point is 'sample'"),
        (PLUGIN_SOURCE + "Twin.name = 'svc'", "svc", "name 'svc' is already registered"),
    ],
    ids=["import", "type", "name", "duplicate"],
)
def test_serve_exits_with_plugin_name_when_loading_fails(tmp_path, source, name, expected_reason):
    result = run_rankwire(write_package(tmp_path, source, **{name: "Twin"}), "serve", "--port=0")
    assert result.returncode == 2
    assert "Traceback" not in result.stderr
    assert f"the plugin {name} (sample:Twin) cannot be loaded" in result.stderr
    assert expected_reason in result.stderr
