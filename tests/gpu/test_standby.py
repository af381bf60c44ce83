"""Standbys on a real GPU. This file needs only pytest, torch and the supervisor's source, and runs on Python 3.12.

python -c 'from rankwire.plugins.hook_source import *; print(build_hook_source())' >sitecustomize.py  # Python 3.15
RANKWIRE_TEST_HOOK=sitecustomize.py python -m pytest --confcutdir=tests/gpu -s tests/gpu/test_standby.py
"""

import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

SUPERVISOR_DIRECTORY = Path(__file__).parents[2] / "app/rankwire/supervisor"
DEVICE = os.environ.get("RANKWIRE_GPU_DEVICE", "cuda")  # "cpu" checks this file's own plumbing
TORCHRUN = (sys.executable, "-m", "torch.distributed.run")
TRAINING_SCRIPT = f"""
import json, os, time
import torch
import torch.distributed as dist

attempt = os.environ["RANKWIRE_ATTEMPT"]
device = "{DEVICE}" if torch.cuda.is_available() else "cpu"
dist.init_process_group("nccl" if device == "cuda" else "gloo")
torch.manual_seed(0)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 1).to(device))
optimizer = torch.optim.AdamW(model.parameters())
model(torch.randn(8, 64, device=device)).sum().backward()
optimizer.step()
total = torch.ones(1, device=device)
dist.all_reduce(total)
result = dict(weights=model.module.weight.tolist(), total=total.item(), backend=dist.get_backend(), time=time.time())
with open("result", "w") as file:
    json.dump(result, file)
os.rename("result", f"result-{{attempt}}")
while not os.path.exists(f"crash-{{attempt}}"):
    time.sleep(0.005)
raise RuntimeError("injected crash")
"""


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout} s"
        time.sleep(0.02)
    return result


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Pod(contextlib.AbstractContextManager):
    """A supervisor that runs `prologue` and `TRAINING_SCRIPT` under torchrun, in `directory`."""

    def __init__(self, directory, prologue="", *, has_standbys=True):
        self.directory = directory
        self.attempt = 0
        shutil.copytree(SUPERVISOR_DIRECTORY, directory / "restart")
        (directory / "hook").mkdir()
        shutil.copy(os.environ["RANKWIRE_TEST_HOOK"], directory / "hook/sitecustomize.py")
        (directory / "train.py").write_text(prologue + TRAINING_SCRIPT)
        (directory / "name").write_text("pod")
        config = {
            **dict.fromkeys(("name", "leader", "listen"), "127.0.0.1"),
            **dict.fromkeys(("token_file", "pod_name_file"), f"{directory}/name"),
            "rank": 0,
            "peers": [{"pattern": "127.0.0.{1}", "size": 1, "first_ordinal": 1}],
            "port": find_free_port(),
            "state_directory": str(directory),
            "termination_log": f"{directory}/termination-log",
            "backoff": 0,
            "has_standbys": has_standbys,
        }
        env = os.environ | {
            "PYTHONPATH": os.pathsep.join(
                filter(None, (f"{directory}/hook", f"{directory}/site-packages", os.environ.get("PYTHONPATH")))
            ),
            "RANKWIRE_HOOK_PYTORCH": "pod_count=1,checks_world=0,adds_flags=0",
            "NCCL_SOCKET_IFNAME": "lo",
            "GLOO_SOCKET_IFNAME": "lo",
        }
        command = [*TORCHRUN, "--master-addr=127.0.0.1", f"--master-port={find_free_port()}", "train.py"]
        with (directory / "log").open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", directory / "restart", json.dumps(config), "--", *command],
                env=env,
                cwd=directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def __exit__(self, error_type, *_):
        self.process.terminate()
        self.process.wait(60)
        print((self.directory / "log").read_text()[-6000:] if error_type else "\n".join(self.list_log_lines("")))

    def list_log_lines(self, text):
        lines = (self.directory / "log").read_text().splitlines()
        return [line for line in lines if line.startswith("rankwire") and text in line]

    def read_result(self):
        path = self.directory / f"result-{self.attempt}"
        wait_until(path.exists)
        return json.loads(path.read_text())

    def wait_for_standbys(self):
        wait_until(lambda: len(self.list_log_lines("standby for")) == 2)

    def restart(self):
        """Crash the trainer, and return the next attempt's result with the seconds until its first step."""
        crash_time = time.time()
        (self.directory / f"crash-{self.attempt}").touch()
        self.attempt += 1
        result = self.read_result()
        return result | {"seconds": result["time"] - crash_time}

    def list_standby_directories(self):
        directories = []
        for directory in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_standby = (directory / "cmdline").read_bytes() == b"rankwire-standby\0"
                if is_standby and (directory / "cwd").readlink() == self.directory:
                    directories.append(directory)
        return directories


@pytest.mark.parametrize("prologue", ["", "import torch; torch.cuda.is_available()\n", "import device_counter\n"])
def test_standby_holds_no_device_and_nccl_works_after_release(tmp_path, prologue):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/device_counter.py").write_text(
        "import torch; torch.cuda.device_count(); torch.cuda.is_available()"
    )
    with Pod(tmp_path, prologue) as pod:
        cold = pod.read_result()
        pod.wait_for_standbys()
        directories = pod.list_standby_directories()
        open_paths = [str(path.resolve()) for directory in directories for path in directory.glob("fd/*")]
        assert len(directories) >= 2
        assert not [path for path in open_paths if path.startswith("/dev/nvidia")]
        assert not [directory for directory in directories if "/dev/nvidia" in (directory / "maps").read_text()]
        warm = pod.restart()
        assert warm["backend"] == ("nccl" if DEVICE == "cuda" else "gloo")
        assert warm["weights"] == cold["weights"]
        assert warm["total"] == 1
        assert pod.list_log_lines("warm start of train.py")


@pytest.mark.parametrize("condition", ["True", "os.environ['RANKWIRE_ATTEMPT'] == '1'"])
def test_script_can_hide_the_devices(tmp_path, condition):
    with Pod(tmp_path, f"import os\nif {condition}: os.environ['CUDA_VISIBLE_DEVICES'] = ''\n") as pod:
        pod.read_result()
        pod.wait_for_standbys()
        assert pod.restart()["backend"] == "gloo"


def test_package_that_initializes_cuda_starts_cold(tmp_path):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/eager.py").write_text("import torch; TENSOR = torch.ones(1, device='cuda')")
    with Pod(tmp_path, "import eager\n") as pod:
        pod.read_result()
        pod.wait_for_standbys()
        assert pod.restart()["backend"] == "nccl"
        [line] = pod.list_log_lines("cold start")
        assert "the import of eager cannot run early: it initializes a device" in line


@pytest.mark.parametrize("has_standbys", [False, True])
def test_time_from_crash_to_step(tmp_path, has_standbys):
    with Pod(tmp_path, has_standbys=has_standbys) as pod:
        pod.read_result()
        if has_standbys:
            pod.wait_for_standbys()
        times = []
        for _ in range(3):
            time.sleep(4)
            times.append(pod.restart()["seconds"])
        assert len(pod.list_log_lines("warm start of train.py")) == 3 * has_standbys
        print(f"\nhas_standbys={has_standbys}: {statistics.median(times):.2f} s from the crash to a step, of {times}")
