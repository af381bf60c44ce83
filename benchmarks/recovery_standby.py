"""The time from a crash to the next common step with real PyTorch, against release 0.2.0, and the cost of standbys."""

import contextlib
import re
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import BENCHMARK_DIRECTORY, print_table
from tests.e2e.cluster import get_setting, install_rankwire, read_pod_log, run_process, uninstall_rankwire
from tests.e2e.test_upgrade import COMMIT_BY_RELEASE, RELEASE_MANIFEST_IMAGE
from tests.e2e.workloads import build_env, configure_pod_spec, mount_shared_directory
from tests.support.api import wait_until
from tests.support.manifests import build_job

RELEASE = "0.2.0"
TITLE_BY_MODE = frozendict(ddp="torchrun and DDP", trainer="Transformers' Trainer")
RESTART_FLAGS = "--max-restarts=100, --backoff=0, --stall-timeout=0"
ENV = frozendict(OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
SETTLING_SECONDS = 4
STEP_WINDOW_SECONDS = 15


class Step(NamedTuple):
    time: float
    number: int
    process_start_time: float


class TrainingJob(contextlib.ExitStack):
    """A Job of recovery_training.py in its own namespace. The constructor creates it, and does not wait for it."""

    def __init__(self, cluster, mode, plugins, *, size=2, worker_count=1, env=(), pod=(), spec=None):
        super().__init__()
        self.api = cluster.create_namespace()
        self.size = size
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.callback(self._delete_workload)
        (self.directory / "steps").touch()
        shutil.copy(BENCHMARK_DIRECTORY / "recovery_training.py", self.directory)
        command = ["torchrun", f"--nproc-per-node={worker_count}", "/shared/recovery_training.py", mode, "/shared"]
        container = {"name": "main", "command": command, "env": build_env(ENV | dict(env))}
        pod = mount_shared_directory(configure_pod_spec({"containers": [container], **dict(pod)}), self.directory)
        self.api.create(build_job("run", size, pod, spec, plugins=plugins))

    def _delete_workload(self):
        self.api.delete("Job")
        self.api.delete("Pod", gracePeriodSeconds=1)
        with contextlib.suppress(AssertionError):  # a pod on a dead node stays until the node is deleted
            wait_until(lambda: not self.api.list("Pod"), 20)

    def get_pods(self):
        """Return the active pods in rank order."""
        pods = self.api.wait_for_pods(self.size, 120)
        return [pods[f"run-{rank}"] for rank in range(self.size)]

    def read_steps(self):
        lines = (self.directory / "steps").read_text().split("\n")[:-1]
        return [Step(float(end), int(number), float(start)) for end, number, start in map(str.split, lines)]

    def wait_for_step(self, condition=bool):
        return wait_until(lambda: next(filter(condition, self.read_steps()), None), 400, interval=0.25)

    def wait_for_standbys(self):
        """Wait until each pod has a standby for torchrun and one for its workers."""

        def has_standbys():
            logs = [read_pod_log(self.api, pod) for pod in self.get_pods()]
            return all(len(re.findall(r"the standby for \S+ is ready", log)) == 2 for log in logs)

        wait_until(has_standbys, 900, interval=2)

    def prepare_standbys_while_idle(self):
        """Pause the training, so that the standbys have the CPU."""
        (self.directory / "pause").touch()
        self.wait_for_standbys()
        (self.directory / "pause").unlink()

    def measure_crash(self, rank):
        time.sleep(SETTLING_SECONDS)
        fault_time = time.time()
        (self.directory / f"crash-{rank}").touch()
        step = self.wait_for_step(lambda step: step.process_start_time > fault_time)
        return step.time - float((self.directory / "crash-time").read_text())

    def measure_median_crash(self, crash_count):
        self.wait_for_step(lambda step: step.number > 60)  # after the first checkpoint
        # A pod that fails first twice in a row is replaced, so the ranks alternate.
        return statistics.median(self.measure_crash((index + 1) % 2) for index in range(crash_count))

    def measure_step_time(self, wait=lambda: time.sleep(STEP_WINDOW_SECONDS)):
        """Return the mean seconds per step for as long as `wait` runs."""
        first_step = self.read_steps()[-1]
        wait()
        last_step = self.read_steps()[-1]
        return (last_step.time - first_step.time) / (last_step.number - first_step.number)


def format_plugins(flags):
    return f"{{pytorch: [], restart: [{flags}]}}"


@contextlib.contextmanager
def install_release(cluster):
    commit = COMMIT_BY_RELEASE[RELEASE]
    manifests = run_process("git", "show", f"{commit}:manifests/install.yaml")
    uninstall_rankwire()
    try:
        image = f"{get_setting('RELEASE_REPOSITORY')}:{commit}"
        install_rankwire(cluster, manifests.replace(RELEASE_MANIFEST_IMAGE, image))
        yield
    finally:
        install_rankwire(cluster)


def compare_crashes(cluster, crash_count=5):
    """Print the median recovery times of two pods under the release, and under this checkout."""

    def measure(mode, flags):
        with TrainingJob(cluster, mode, format_plugins(flags)) as job:
            job.wait_for_step()
            if "--standby" in flags:
                job.prepare_standbys_while_idle()
            return job.measure_median_crash(crash_count)

    with install_release(cluster):
        release_seconds = {mode: measure(mode, "--max-restarts=100") for mode in TITLE_BY_MODE}
    rows = []
    for mode, title in TITLE_BY_MODE.items():
        times = [measure(mode, RESTART_FLAGS), measure(mode, f"{RESTART_FLAGS}, --standby=true")]
        cells = [f"{seconds:.2f} s ({release_seconds[mode] / seconds:.1f} times faster)" for seconds in times]
        rows.append((title, f"{release_seconds[mode]:.2f} s", *cells))
    header = ("Script", f"Release {RELEASE}", "Without a standby", "With --standby")
    print_table(f"From a crash to the next step, median of {crash_count}", header, rows)


def read_standby_memory():
    """Return the largest sum in a pod of the standbys' anonymous memory, in MiB of PSS."""
    mib_by_pod = {}
    for directory in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (directory / "cmdline").read_bytes() == b"rankwire-standby\0":
                kib = int(re.search(r"Pss_Anon: +(\d+)", (directory / "smaps_rollup").read_text())[1])
                pod = (directory / "ns/pid").readlink()
                mib_by_pod[pod] = mib_by_pod.get(pod, 0) + kib / 1024
    return max(mib_by_pod.values())


def measure_costs(cluster):
    """Print the time of a DDP step that keeps the CPUs busy, and the memory of a pod's standbys."""
    plugins = format_plugins(f"{RESTART_FLAGS}, --standby=true")
    with TrainingJob(cluster, "ddp", format_plugins(RESTART_FLAGS)) as job:
        job.wait_for_step(lambda step: step.number > 60)
        baseline_seconds = job.measure_step_time()
    with TrainingJob(cluster, "ddp", plugins) as job:
        start_time = job.wait_for_step().time
        step_seconds = {"While standbys are prepared": job.measure_step_time(job.wait_for_standbys)}
        preparation_seconds = time.time() - start_time
        step_seconds["With standbys waiting"] = job.measure_step_time()
        memory_mib = read_standby_memory()
    rows = [
        (name, f"{1000 * value:.2f} ms", f"{value / baseline_seconds - 1:+.1%}") for name, value in step_seconds.items()
    ]
    print_table("A step's time", ("State", "Mean", f"Against {1000 * baseline_seconds:.2f} ms without standbys"), rows)
    print(f"\nThe preparation took {preparation_seconds:.0f} s.")
    with TrainingJob(cluster, "ddp", plugins, worker_count=8) as job:
        job.wait_for_step()
        job.prepare_standbys_while_idle()
        time.sleep(SETTLING_SECONDS)
        large_memory_mib = read_standby_memory()
    row = (f"{memory_mib:.0f} MiB", f"{large_memory_mib:.0f} MiB", f"{large_memory_mib / memory_mib:.2f}")
    print_table("A pod's standbys", ("One worker", "Eight workers", "Ratio"), [row])
