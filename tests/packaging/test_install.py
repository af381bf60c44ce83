"""Installs rankwire outside the checkout. Dependencies come from this environment, so no index is needed."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.api import ROOT
from tests.support.manifests import build_job
from tests.support.processes import build_environment, start_webhook
from tests.support.stored_cluster import StoredCluster

PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
OFFLINE = ("--no-deps", "--no-build-isolation", "--no-index")


def build_wheel(source):
    subprocess.run([*PIP, "wheel", *OFFLINE, "-w", source / "dist", source], check=True)
    return next((source / "dist").glob("*.whl"))


def create_git_repository(source):
    for arguments in ("init -q", "add .", "-c user.name=test -c user.email=test@localhost commit -qm test"):
        subprocess.run(["git", *arguments.split()], cwd=source, check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [build_wheel, create_git_repository])
def test_installed_package_patches_pod_and_runs_as_kubectl_plugin(tmp_path, require_program, package):
    source = tmp_path / "source"
    venv = tmp_path / "venv"
    shutil.copytree(ROOT / "app", source / "app")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    # A directory named in a .pth file is not scanned for other .pth files, so the editable install is not used.
    packages = Path(sysconfig.get_path("purelib", vars={"base": venv}))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    pip = [venv / "bin/python", *PIP[1:], "install", "--ignore-installed", *OFFLINE]
    subprocess.run([*pip, package(source)], check=True)
    shutil.rmtree(source)
    with start_webhook(tmp_path / "server", program=[venv / "bin/rankwire"], cwd=tmp_path) as server:
        response = server.http.post("/mutate", content=(ROOT / "examples/review.json").read_bytes())
    assert response.json()["response"]["patchType"] == "JSONPatch"
    assert (packages / "rankwire/webhook/run.py").exists()
    with StoredCluster(tmp_path) as cluster:
        cluster.start(build_job())
        env = build_environment(cluster.kubeconfig, PATH=str(venv / "bin"), HOME=str(tmp_path))

        def run_kubectl(*arguments):
            return subprocess.check_output([require_program("kubectl"), *arguments], env=env, cwd=tmp_path, text=True)

        assert run_kubectl("rankwire", "status", "train").startswith("Job train in namespace default: running")
        assert run_kubectl("rankwire", "logs", "--help").startswith("Usage: kubectl rankwire logs")
        assert run_kubectl("__complete", "rankwire", "wait", "tr").splitlines()[0] == "train"
