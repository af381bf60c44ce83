"""Start-up, memory and owner reads."""

import asyncio
import time
from statistics import median

import aiohttp

from benchmarks.bench import print_table
from benchmarks.inputs import OPA_SCENARIOS
from tests.support.api import wait_until
from tests.support.manifests import build_job

JOB_COUNT = 100_000
REVIEWS_PER_JOB = 10


def measure_startup(bench):
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        with bench.start_rankwire("start"):
            seconds.append(time.perf_counter() - started)
    print(f"\nStart to ready: {median(seconds):.2f} s.")


def measure_memory(bench):
    """Measure memory over jobs with distinct names and sizes, which miss the caches. One in 50 has 1,033 peers."""
    declared = [scenario for scenario in OPA_SCENARIOS if "tasks" in scenario.annotations]
    *typical, largest = (
        bench.capture_reviews(scenario, 1).read_bytes().splitlines()[:REVIEWS_PER_JOB] for scenario in declared
    )
    server = bench.rankwire

    def generate_bodies(job_indexes):
        for index in job_indexes:
            for body in typical[index % len(typical)] if index % 50 else largest:
                sizes = b"worker=%d" % (16 + index % 997)
                yield body.replace(b"run0", b"run%d" % index).replace(b"worker=16", sizes)

    async def send_reviews(bodies):
        async def send_serially():
            for body in bodies:
                async with session.post(f"{server.url}/mutate", data=body) as response:
                    await response.read()

        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=server.create_ssl_context())) as session:
            await asyncio.gather(*(send_serially() for _ in range(16)))

    def measure_rows():
        yield 0, f"{server.get_memory_mib():.1f}"
        for first_index in range(0, JOB_COUNT, JOB_COUNT // 4):
            asyncio.run(send_reviews(generate_bodies(range(first_index, first_index + JOB_COUNT // 4))))
            server.log.write_text("")
            yield (
                f"{server.get_metric('rankwire_reviews_total', outcome='patched'):,.0f}",
                f"{server.get_memory_mib():.1f}",
            )

    print_table(f"Memory over {JOB_COUNT:,} jobs", ("Pods patched", "Resident MiB"), measure_rows())


def count_owner_reads(bench):
    api = bench.plane.api.create_namespace()
    bench.enable_admission(bench.rankwire, api)
    started = time.perf_counter()
    api.create(build_job(size=4096))
    wait_until(lambda: api.get("Job", "train")["status"].get("active") == 4096, 600, interval=0.2)
    seconds = time.perf_counter() - started
    reads = bench.rankwire.get_metric("rankwire_owner_reads_total")
    print(f"\nA Job of 4,096 pods: {reads:.0f} owner reads in {seconds:.1f} s.")
