import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import (
    commands,
    controller,
    following,
    footprint,
    growth,
    hook,
    latency,
    parsing,
    recovery,
    stalls,
    throughput,
)
from benchmarks.bench import Bench

PARTS = {
    "opa": throughput.compare_with_opa,
    "plugins": throughput.compare_plugins,
    "launchers": throughput.compare_launchers,
    "hook": hook.measure_hook,
    "latency": latency.measure_added_latency,
    "shapes": latency.compare_patch_forms,
    "start": footprint.measure_startup,
    "memory": footprint.measure_memory,
    "owners": footprint.count_owner_reads,
    "commands": commands.measure_commands,
    "controller": controller.measure_many_pods,
    "jobs": controller.measure_many_jobs,
    "reports": controller.measure_reports,
    "shared": controller.measure_shared_subdomain,
    "annotations": controller.measure_large_annotations,
    "growth": growth.measure_growth,
}
# These parts take only a directory, and need no control plane.
STANDALONE = {
    "parsing": parsing.measure_parsing,
    "following": following.measure_commands,
    "diagnosis": stalls.measure_diagnosis,
    "recovery": recovery.measure_all_parts,
}
DEFAULT_NAMES = [*PARTS, *STANDALONE]
STANDALONE |= {f"recovery-{name}": partial(recovery.run_in_cluster, [name]) for name in recovery.CLUSTER_PARTS}
STANDALONE |= {name: partial(recovery.run_in_cluster, [name]) for name in recovery.GOODPUT_PARTS}
NAMES = [*PARTS, *STANDALONE]

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(NAMES)}; by default all")
parser.add_argument("--seconds", type=int, default=2, help="the duration of the load in each round")
parser.add_argument("--chart", metavar="FILE.svg", help="where the opa part draws its chart")
parser.add_argument("--release", metavar="COMMIT", help="a commit that the opa part also measures")
options = parser.parse_args()
if unknown := set(options.parts) - set(NAMES):
    parser.error(f"{min(unknown)} is not a part; use one of {', '.join(NAMES)}")
for name in options.parts or DEFAULT_NAMES:
    with tempfile.TemporaryDirectory() as directory, Bench(Path(directory), options) as bench:
        if name in STANDALONE:
            STANDALONE[name](bench.directory)
        else:
            bench.start()  # a control plane for each, so that one part's objects do not slow the next
            PARTS[name](bench)
