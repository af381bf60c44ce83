"""The controller at scale. RANKWIRE_BENCH_SCALE=0.1 tries each part at a tenth of its size."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from statistics import median, quantiles

import httpx

from benchmarks.bench import print_table
from rankwire.supervisor.progress import Progress
from rankwire.supervisor.status import (
    REPORT_AUDIENCE,
    REPORT_PATH,
    STATUS_VERSION,
    Phase,
    SupervisorStatus,
    encode_status,
)
from tests.support.admission import build_pods
from tests.support.api import wait_until
from tests.support.manifests import build_job
from tests.support.processes import find_free_port, run_command, start_controller

SCALE = float(os.environ.get("RANKWIRE_BENCH_SCALE", "1"))
IDLE_SECONDS = 2
WRITES = ("create", "patch", "update", "delete")


def scale_count(count):
    return max(2, round(count * SCALE))


class Controller:
    """The controller under its own account, started and watching."""

    def __init__(self, bench, *options, wait=True):
        (bench.directory / "controller.log").unlink(missing_ok=True)
        self._port = find_free_port()
        kubeconfig = bench.plane.create_kubeconfig("rankwire", "rankwire-controller")
        self.process = bench.enter_context(
            start_controller(bench.directory, kubeconfig, f"--metrics-port={self._port}", *options)
        )
        if wait:
            wait_until(self.process.read_log_records, 60, interval=0.01)

    def stop(self):
        self.process.__exit__()

    def get_service_creation_times(self):
        created = (
            line
            for line in self.process.read_log_records()
            if (line["message"], line.get("kind")) == ("created", "Service")
        )
        return {line["name"]: datetime.fromisoformat(line["time"]) for line in created}

    def count_reconciles(self):
        lines = httpx.get(f"http://127.0.0.1:{self._port}/metrics", trust_env=False, timeout=60).text.splitlines()
        return sum(float(line.split()[1]) for line in lines if line.startswith("rankwire_controller_passes_total"))

    def wait_until_idle(self, min_reconciles):
        def is_idle():
            before = self.count_reconciles()
            time.sleep(IDLE_SECONDS)
            return self.count_reconciles() == before >= min_reconciles

        wait_until(is_idle, 900)

    def format_peak_memory(self):
        return f"{self.process.get_memory_mib('VmHWM'):.0f} MiB"


def create_namespaces_without_job_controller(bench, namespace_count):
    """Create namespaces and stop the Job controller, whose CPU use would distort the measurement."""
    apis = [bench.plane.api.create_namespace() for _ in range(namespace_count)]
    bench.enable_admission(bench.rankwire, *apis)
    bench.plane.controller_manager.__exit__()
    return apis


def create_with_pods(api, workload, *, running=False):
    for pod in build_pods(api.create(workload)):
        name = api.create(pod)["metadata"]["name"]
        if running:
            api.call("PATCH", api.build_path("Pod", name) + "/status", {"status": {"phase": "Running"}})


def measure_many_pods(bench):
    job_count = scale_count(1000)
    size = 10
    api = bench.plane.api.create_namespace()
    bench.enable_admission(bench.rankwire, api)
    first = Controller(bench)
    idle_memory = first.process.get_memory_mib()
    for index in range(job_count):
        api.create(build_job(f"job{index}", size))
    wait_until(
        lambda: bench.rankwire.get_metric("rankwire_reviews_total", outcome="patched") > job_count * size,
        900,
        interval=1,
    )
    first.wait_until_idle(job_count)
    first_pod_times = {
        line.get("job"): datetime.fromisoformat(line["time"]) for line in reversed(bench.rankwire.read_log_records())
    }
    delays = [
        (created - first_pod_times[name]).total_seconds()
        for name, created in first.get_service_creation_times().items()
    ]
    assert len(delays) == job_count
    rows = [
        ("From a job's first pod to its Service, median", f"{median(delays):.2f} s"),
        ("The same, 99th percentile", f"{quantiles(delays, n=100)[-1]:.2f} s"),
        ("Resident memory, idle and at its peak", f"{idle_memory:.0f} and {first.format_peak_memory()}"),
        ("CPU time", f"{first.process.get_cpu_seconds():.1f} s"),
    ]
    first.stop()
    api.delete("Service")
    started = time.perf_counter()
    second = Controller(bench)
    wait_until(lambda: len(second.get_service_creation_times()) == job_count, 300, interval=0.2)
    rows.append(("From a cold start to every Service made again", f"{time.perf_counter() - started:.1f} s"))
    rows.append(("Peak memory in that", second.format_peak_memory()))
    print_table(f"The controller, with {job_count:,} jobs and {job_count * size:,} pods", ("", ""), rows)


def measure_many_jobs(bench):
    job_count = scale_count(10_000)
    apis = create_namespaces_without_job_controller(bench, 20)
    first = Controller(bench)
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda index: create_with_pods(apis[index % len(apis)], build_job(f"job{index}", 1), running=True),
                range(job_count),
            )
        )
    first.wait_until_idle(job_count)
    assert len(first.get_service_creation_times()) == job_count
    bench.count_controller_calls()
    time.sleep(35)  # longer than any of its timers, and than a watch lasts
    rows = [("Peak memory", first.format_peak_memory())]
    calls = bench.count_controller_calls()
    rows.append(
        (
            "Writes and reads in 35 s while idle",
            f"{sum(calls[verb] for verb in WRITES)} and {calls['get'] + calls['list']}",
        )
    )
    first.stop()

    launch_time = datetime.now(UTC)
    second = Controller(bench, wait=False)
    create_with_pods(apis[0], build_job("early", 1))
    wait_until(second.process.read_log_records, 60, interval=0.01)
    watch_start_time = datetime.fromisoformat(second.process.read_log_records()[0]["time"])
    create_with_pods(apis[0], build_job("next", 1))
    second.wait_until_idle(job_count)
    service_delays = {
        name: f"{(created - watch_start_time).total_seconds():.2f} s"
        for name, created in second.get_service_creation_times().items()
    }
    rows.append(
        (
            "From the launch of the process until it connects",
            f"{(watch_start_time - launch_time).total_seconds():.2f} s",
        )
    )
    rows.append(("From then to the Service of a job made meanwhile", service_delays["early"]))
    rows.append(("From then to the Service of a job made just after", service_delays["next"]))
    reconcile_seconds = (datetime.now(UTC) - watch_start_time).total_seconds() - IDLE_SECONDS
    rows.append(("From then until every job has been checked", f"{reconcile_seconds:.0f} s"))
    calls = bench.count_controller_calls()
    rows.append(("Writes in that, besides those two Services", sum(calls[verb] for verb in WRITES) - 2))
    rows.append(("Peak memory in that", second.format_peak_memory()))
    print_table(f"The controller, with {job_count:,} jobs of one pod, and after a restart", ("", ""), rows)


def measure_reports(bench):
    """Send each supervised job's reports as its leader would, and count the controller's API requests."""
    job_count = scale_count(1000)
    apis = create_namespaces_without_job_controller(bench, 10)
    port = find_free_port()
    running = Controller(bench, f"--report-port={port}")
    client = bench.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60))

    def create_leader(index):
        api = apis[index % len(apis)]
        pod_spec = {"containers": [{"name": "main", "command": ["train"]}]}
        create_with_pods(api, build_job(f"job{index}", 1, pod_spec, plugins="pytorch,restart"), running=True)
        [pod] = api.list("Pod", labelSelector=f"rankwire.io/job=job{index}")
        name = pod["metadata"]["name"]
        spec = {"audiences": [REPORT_AUDIENCE], "boundObjectRef": {"kind": "Pod", "name": name}}
        token_request = api.call("POST", api.build_path("ServiceAccount", "default") + "/token", {"spec": spec})
        return name, token_request["status"]["token"]

    def send_reports(attempt, step_count=0):
        progress = Progress(start_time=0, time=step_count, step_count=step_count)

        def send_report(leader):
            name, token = leader
            status = SupervisorStatus(
                STATUS_VERSION, name, Phase.RUNNING, sequence=attempt + step_count, attempt=attempt, progress=progress
            )
            headers = {"Authorization": f"Bearer {token}"}
            wait_until(lambda: client.post(REPORT_PATH, content=encode_status(status), headers=headers).is_success, 120)

        list(pool.map(send_report, leaders))

    rows = []
    with ThreadPoolExecutor(4) as pool:
        leaders = list(pool.map(create_leader, range(job_count)))
        running.wait_until_idle(job_count)
        for title, run_step in (
            ("Each job's first report", lambda: send_reports(0)),
            ("35 s without a change of state", lambda: time.sleep(35)),
            ("Each job repeats its report", lambda: send_reports(0)),
            ("Each job reports a change of state", lambda: send_reports(1)),
            ("Each job reports only its progress", lambda: send_reports(1, step_count=100)),
        ):
            bench.count_controller_calls()
            start_time = time.perf_counter()
            run_step()
            duration = time.perf_counter() - start_time
            running.wait_until_idle(job_count)
            calls = bench.count_controller_calls()
            write_count = sum(calls[verb] for verb in WRITES)
            rows.append((title, write_count, calls["get"] + calls["list"], f"{duration:.1f} s"))
    start_time = time.perf_counter()
    listing = run_command("list", "--all-namespaces", kubeconfig=bench.plane.kubeconfig)
    duration = time.perf_counter() - start_time
    assert len(listing.stdout.splitlines()) == job_count + 1, listing.stderr
    assert 'subresource="log"' not in bench.plane.api.http.get("/metrics").text
    rows.append(("`rankwire list -A`, which read no log", "", "", f"{duration:.1f} s"))
    title = f"Reports of {job_count:,} supervised jobs; the controller's peak memory is {running.format_peak_memory()}"
    print_table(title, ("", "Writes and TokenReviews", "Reads", "Time"), rows)


def measure_shared_subdomain(bench):
    [api] = create_namespaces_without_job_controller(bench, 1)
    running = Controller(bench)
    rows = []
    created = 0
    for existing_count in (1, scale_count(20), scale_count(200)):
        for target_count in (existing_count, existing_count + 1):
            bench.count_controller_calls()
            while created < target_count:
                create_with_pods(api, build_job(f"job{created}", 2, {"subdomain": "shared"}))
                created += 1
            running.wait_until_idle(created)
        calls = bench.count_controller_calls()
        rows.append((created - 1, calls["get"] + calls["list"], sum(calls[verb] for verb in WRITES)))
    print_table(
        "The controller's calls for one more job on a subdomain", ("Jobs already there", "Reads", "Writes"), rows
    )


def measure_large_annotations(bench):
    job_count = scale_count(100)
    size = 10
    [api] = create_namespaces_without_job_controller(bench, 1)
    first = Controller(bench)
    for index in range(job_count):
        workload = build_job(f"job{index}", size)
        workload["spec"]["template"]["metadata"]["annotations"]["example.com/notes"] = os.urandom(125_000).hex()
        create_with_pods(api, workload)
    first.wait_until_idle(job_count)
    assert len(first.get_service_creation_times()) == job_count
    rows = [("As they are made", first.format_peak_memory())]
    first.stop()
    second = Controller(bench)
    second.wait_until_idle(job_count)
    rows.append(("After a restart", second.format_peak_memory()))
    print_table(
        f"The controller's peak memory, with {job_count * size:,} pods that have 250 KB of annotations", ("", ""), rows
    )
