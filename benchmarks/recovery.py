"""The time from a fault to the next common step, in real pods: `restart` against the best settings of a plain Job."""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks import goodput, large_group, recovery_standby, stalls
from benchmarks.bench import BENCHMARK_DIRECTORY, print_table
from tests.e2e import nodes
from tests.e2e.cluster import get_job_status, get_setting, install_rankwire
from tests.e2e.proxy import connect_to_cluster
from tests.e2e.workloads import configure_pod_spec, mount_shared_directory
from tests.support.api import ROOT, wait_until
from tests.support.manifests import build_annotations, build_manifest

RANK_BY_ROLE = frozendict(worker=1, leader=0)
DELETION_COUNT = 8
PARTITION_SECONDS = 20
IDLE_SECONDS = 10


class CollectiveJob(contextlib.ExitStack):
    """A workload of collective.py in its own namespace. The constructor creates it, and does not wait for it."""

    def __init__(self, cluster, *, use_torch=False, kind="Job", use_restart=True, pod=None):
        super().__init__()
        self.api = cluster.create_namespace()
        self.size = 3 if use_torch else 8
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.callback(self._delete_workload, kind)
        (self.directory / "first-steps").touch()
        shutil.copy(BENCHMARK_DIRECTORY / "collective.py", self.directory)
        script = "/shared/collective.py"
        command = ["torchrun", script, "torch"] if use_torch else ["python", "-S", script]
        pod = configure_pod_spec({"containers": [{"name": "main", "command": command}], **(pod or {})})
        mount_shared_directory(pod, self.directory)["terminationGracePeriodSeconds"] = 1
        spec = {"backoffLimitPerIndex": 6, "maxFailedIndexes": 0} if kind == "Job" else {"serviceName": "run"}
        plugins = "{pytorch: [], restart: [--max-restarts=100, --backoff=0]}" if use_restart else "pytorch"
        self.creation_time = time.time()
        self.api.create(build_manifest(kind, "run", self.size, build_annotations(plugins=plugins), pod=pod, spec=spec))

    def _delete_workload(self, kind):
        self.api.delete(kind)
        self.api.delete("Pod")
        wait_until(lambda: not self.api.list("Pod"), 120)

    def get_pods(self):
        """Return the active pods in rank order."""
        pods = self.api.wait_for_pods(self.size, 60)
        return [pods[f"run-{rank}"] for rank in range(self.size)]

    def get_failed_pod_count(self):
        return get_job_status(self.api, "run").get("failed", 0)

    def measure_time_to_step(self, start_time):
        """Return the seconds from `start_time` until the first common step of a later attempt."""

        def find_step_time():
            step_times = map(float, (self.directory / "first-steps").read_text().split())
            return next((step_time for step_time in step_times if step_time > start_time), None)

        seconds = wait_until(find_step_time, 400, interval=0.05) - start_time
        time.sleep(1)  # lets the kubelet finish its status updates before the next fault
        return seconds

    def measure_start(self):
        return self.measure_time_to_step(self.creation_time)

    def measure_crash(self, rank):
        fault_time = time.time()
        (self.directory / f"crash-{rank}").touch()
        return self.measure_time_to_step(fault_time)

    def measure_deletion(self, rank):
        name = self.get_pods()[rank]["metadata"]["name"]
        fault_time = time.time()
        self.api.delete("Pod", name)
        return self.measure_time_to_step(fault_time)


def measure_idle_supervisors():
    """Return the maximum over the running pods of the supervisor's memory in MiB, and of its percentage of a core."""
    pids_by_pod = {}
    for directory in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if b"\0/etc/rankwire/restart\0" in (directory / "cmdline").read_bytes():
                pids_by_pod.setdefault((directory / "ns/pid").readlink(), []).append(directory.name)

    def get_cpu_seconds():
        return [sum(map(large_group.get_cpu_seconds, pids)) for pids in pids_by_pod.values()]

    def get_resident_mib(pid):
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    initial_cpu_seconds = get_cpu_seconds()
    time.sleep(IDLE_SECONDS)
    cpu_seconds = max(end - start for start, end in zip(initial_cpu_seconds, get_cpu_seconds(), strict=True))
    resident_mib = max(sum(map(get_resident_mib, pids)) for pids in pids_by_pod.values())
    return resident_mib, 100 * cpu_seconds / IDLE_SECONDS


def compare_pod_faults(cluster, *, use_torch=False):
    """Print the recovery times for crashes and deleted pods. Each plain Job gets one fault, as its backoff doubles."""
    repeat_count = 1 if use_torch else 3
    start_seconds = {False: [], True: []}
    rows = []

    @contextlib.contextmanager
    def start_job(*, use_restart=True, kind="Job"):
        with CollectiveJob(cluster, use_torch=use_torch, kind=kind, use_restart=use_restart) as job:
            start_seconds[use_restart].append(job.measure_start())
            yield job

    def measure_baseline(measure_fault, rank):
        with start_job(use_restart=False) as job:
            return measure_fault(job, rank), job.get_failed_pod_count()

    def add_row(fault, baseline, seconds, failed_count):
        plain_seconds, plain_failed_count = baseline
        times = (f"{plain_seconds:.1f} s", f"{seconds:.2f} s", f"{plain_seconds / seconds:.1f}")
        rows.append((fault, *times, plain_failed_count, failed_count))

    baseline = measure_baseline(CollectiveJob.measure_crash, 1)
    with start_job() as job:
        # A pod that fails first twice in a row is replaced, so the ranks alternate.
        for fault, first_index in (("A crash", 0), ("A crash, and the survivors hang", repeat_count)):
            ranks = (1 + index % 2 for index in range(first_index, first_index + repeat_count))
            add_row(fault, baseline, statistics.median(map(job.measure_crash, ranks)), job.get_failed_pod_count())
            (job.directory / "survivors-hang").touch()
        memory_mib, cpu_percent = measure_idle_supervisors()
    for role, rank in RANK_BY_ROLE.items():
        baseline = measure_baseline(CollectiveJob.measure_deletion, rank)
        with start_job() as job:
            times = [job.measure_deletion(rank) for _ in range(DELETION_COUNT)]
            for label, seconds in (("first", times[0]), ("eighth", times[-1]), ("median", statistics.median(times))):
                add_row(f"A deleted {role} in a Job, {label}", baseline, seconds, job.get_failed_pod_count())
        with start_job(kind="StatefulSet") as job:
            seconds = statistics.median(job.measure_deletion(rank) for _ in range(repeat_count))
            add_row(f"A deleted {role} in a StatefulSet", baseline, seconds, "n/a")
    title = "three pods of torchrun" if use_torch else "eight pods of a stand-in collective"
    header = ("Fault", "Plain Job", "With restart", "Times faster", "Failed pods, plain", "With restart")
    print_table(f"Recovery of {title}", header, rows)
    plain_seconds = statistics.median(start_seconds[False])
    seconds = statistics.median(start_seconds[True])
    print(f"\nThe start took {plain_seconds:.2f} s, and {seconds:.2f} s with restart.")
    print(f"A pod's idle supervisor used at most {memory_mib:.1f} MiB and {cpu_percent:.2f}% of a core.", flush=True)


def kill_node():
    nodes.run_node_cluster("kill-node", nodes.FAULT_NODE)


def partition_node():
    nodes.run_node_cluster("partition-node", nodes.FAULT_NODE)
    time.sleep(PARTITION_SECONDS)
    nodes.run_node_cluster("heal-node", nodes.FAULT_NODE)


def measure_node_faults(cluster):
    """Print the recovery times for node faults. One Job has a worker on the node, and another has its leader there."""
    rows = []
    for fault, inject_fault in ((f"A partition of {PARTITION_SECONDS} s", partition_node), ("A dead node", kill_node)):
        with nodes.add_worker_nodes(), contextlib.ExitStack() as stack:
            jobs = {}
            with nodes.cordon_worker_nodes():
                for role, rank in RANK_BY_ROLE.items():
                    jobs[role] = stack.enter_context(CollectiveJob(cluster, pod=nodes.WORKER_POD_FIELDS))
                    nodes.bind_pods(jobs[role].api, jobs[role].get_pods(), rank)
            for job in jobs.values():
                job.measure_start()
            old_uids = {pod["metadata"]["uid"] for job in jobs.values() for pod in job.get_pods()}
            fault_time = time.time()
            inject_fault()
            for role, job in jobs.items():
                seconds = job.measure_time_to_step(fault_time)
                replaced_count = sum(pod["metadata"]["uid"] not in old_uids for pod in job.get_pods())
                rows.append((f"{fault}, with the {role}", f"{seconds:.1f} s", replaced_count))
    print_table("Recovery of eight stand-in pods on two nodes", ("Fault", "With restart", "Replaced pods"), rows)


CLUSTER_PARTS = frozendict(
    pods=compare_pod_faults,
    nodes=measure_node_faults,
    torch=partial(compare_pod_faults, use_torch=True),
    standby=recovery_standby.compare_crashes,
    stall=stalls.measure_stall,
    costs=recovery_standby.measure_costs,
)
GOODPUT_PARTS = frozendict(
    {"goodput": goodput.compare_goodput}
    | {f"goodput-{side}": partial(goodput.compare_goodput, sides=[side]) for side in goodput.TITLE_BY_SIDE}
)


def measure_parts(part_names):
    """Measure the parts in `part_names`, in the cluster of RANKWIRE_E2E_KUBECONFIG."""
    with tempfile.TemporaryDirectory() as directory, connect_to_cluster(Path(directory)) as cluster:
        install_rankwire(cluster)
        for name in part_names:
            (CLUSTER_PARTS | GOODPUT_PARTS)[name](cluster)


def run_in_cluster(part_names, directory):
    """Measure `part_names` in a new cluster, unless this process runs in one. $CLUSTER_DNS_CACHE sets its DNS cache."""
    if get_setting("KUBECONFIG", required=False):
        measure_parts(part_names)
        return

    def run_cluster_script(*arguments, **options):
        env = os.environ | {"CLUSTER_STATE_DIR": str(directory / "cluster")}
        subprocess.run([ROOT / ".ci/cluster", *arguments], env=env, check=True, cwd=ROOT, **options)

    try:
        run_cluster_script("up", stdout=subprocess.DEVNULL)
        run_cluster_script("reload", stdout=subprocess.DEVNULL)
        run_cluster_script("run", sys.executable, "-m", "benchmarks.recovery", *part_names)
    finally:
        run_cluster_script("down")


def measure_all_parts(directory):
    large_group.compare_group_sizes(directory)
    run_in_cluster(CLUSTER_PARTS, directory)


if __name__ == "__main__":
    measure_parts(sys.argv[1:])
