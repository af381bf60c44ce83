"""The share of the time that DDP on two nodes trains under one schedule of faults: a plain Job against `restart`.

$GOODPUT_SECONDS sets the duration of each side. The faults keep their order, and their times scale with it.
"""

import os
import random
import statistics
import time
from itertools import pairwise

from benchmarks.bench import print_table
from benchmarks.recovery_standby import TrainingJob, format_plugins
from tests.e2e import nodes
from tests.e2e.cluster import evict_pod

POD_COUNT = 3
FAULT_NODE_RANK = 1
SEED = 1
# Both sides give up on a stalled rank after this share of the duration: by the script's watchdog, or --stall-timeout.
STALL_TIMEOUT_SHARE = 0.1
# A step mostly waits, as it does for an accelerator, so that the three ranks do not compete for the CPUs.
ENV = frozendict(DEVICE_SECONDS="0.1", CHECKPOINT_INTERVAL="20")
# A container restarts in place, a disrupted pod is replaced at once, and a dead node's pods are evicted without delay.
PLAIN_JOB_SPEC = frozendict(backoffLimit=1000, podReplacementPolicy="TerminatingOrFailed")
PLAIN_TOLERATIONS = tuple(
    {"key": f"node.kubernetes.io/{name}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}
    for name in ("unreachable", "not-ready")
)
TITLE_BY_SIDE = frozendict(plain="A plain Job", rankwire="restart with --standby")


def build_schedule(duration):
    """Return the time, the kind and the rank of each fault. The node dies last, because it does not come back."""
    rng = random.Random(SEED)
    kinds = ["crash", "crash", "crash", "eviction", "eviction", "stall"]
    rng.shuffle(kinds)
    slot_seconds = duration / (len(kinds) + 2)
    return [
        ((index + rng.uniform(0.6, 0.9)) * slot_seconds, kind, rng.randrange(POD_COUNT))
        for index, kind in enumerate([*kinds, "dead node"])
    ]


def inject_fault(job, kind, rank):
    if kind == "eviction":
        evict_pod(job.api, job.get_pods()[rank])
    elif kind == "dead node":
        nodes.run_node_cluster("kill-node", nodes.FAULT_NODE)
    else:
        (job.directory / f"{kind}-{rank}").touch()


def create_job(cluster, side, duration):
    stall_timeout = max(round(STALL_TIMEOUT_SHARE * duration), 10)
    if side == "rankwire":
        plugins = format_plugins(f"--standby=true, --stall-timeout={stall_timeout}")
        return TrainingJob(cluster, "ddp", plugins, size=POD_COUNT, env=ENV, pod=nodes.WORKER_POD_FIELDS)
    tolerations = [*nodes.WORKER_POD_FIELDS["tolerations"], *PLAIN_TOLERATIONS]
    pod = nodes.WORKER_POD_FIELDS | {"tolerations": tolerations, "restartPolicy": "OnFailure"}
    env = ENV | {"WATCHDOG_SECONDS": str(stall_timeout)}
    return TrainingJob(cluster, "ddp", "pytorch", size=POD_COUNT, env=env, pod=pod, spec=dict(PLAIN_JOB_SPEC))


def measure_side(cluster, side, duration):
    """Return the steps from the first one until `duration` seconds later."""
    with nodes.add_worker_nodes(), create_job_on_nodes(cluster, side, duration) as job:
        start_time = job.wait_for_step().time
        for fault_seconds, kind, rank in build_schedule(duration):
            time.sleep(max(start_time + fault_seconds - time.time(), 0))
            inject_fault(job, kind, rank)
        time.sleep(max(start_time + duration - time.time(), 0))
        return [step for step in job.read_steps() if step.time <= start_time + duration]


def create_job_on_nodes(cluster, side, duration):
    with nodes.cordon_worker_nodes():
        job = create_job(cluster, side, duration)
        nodes.bind_pods(job.api, job.get_pods(), FAULT_NODE_RANK)
    return job


def compare_goodput(cluster, sides=tuple(TITLE_BY_SIDE)):
    """Print the goodput of `sides`: the steps that were kept, times the median time of a step, over the duration."""
    duration = float(os.environ.get("GOODPUT_SECONDS", "600"))
    rows = []
    for side in sides:
        steps = measure_side(cluster, side, duration)
        step_seconds = statistics.median(later.time - earlier.time for earlier, later in pairwise(steps))
        outages = [
            f"{later.time - earlier.time:.1f}"
            for earlier, later in pairwise(steps)
            if later.process_start_time != earlier.process_start_time
        ]
        goodput = steps[-1].number * step_seconds / duration
        final_outage = f"{steps[0].time + duration - steps[-1].time:.0f} s"
        rows.append((TITLE_BY_SIDE[side], f"{goodput:.1%}", steps[-1].number, ", ".join(outages), final_outage))
    header = ("Job", "Goodput", "Steps kept", "Seconds of each outage", "Down at the end for")
    print_table(f"{duration:.0f} s of DDP in {POD_COUNT} pods on two nodes", header, rows)
    print("\nFaults: " + ", ".join(f"{kind} at {seconds:.0f} s" for seconds, kind, _ in build_schedule(duration)))
