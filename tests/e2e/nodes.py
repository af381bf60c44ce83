"""Worker nodes of `.ci/node-cluster`, and the placement of pods on them."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

from tests.e2e.cluster import get_setting, run_kubectl, run_process, wait_for_rollout

FAULT_NODE = "worker-1"
HEALTHY_NODE = "worker-2"
WORKER_NODES = (FAULT_NODE, HEALTHY_NODE)
# Keeps other pods off the worker nodes, which have only the base image.
WORKER_TAINT_KEY = "example.com/worker"


def _select_nodes(*names):
    return {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": list(names)}]}


# The scheduler puts a replacement on FAULT_NODE unless something excludes that node.
_NODE_AFFINITY = {
    "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [_select_nodes(*WORKER_NODES)]},
    "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": _select_nodes(FAULT_NODE)}],
}
WORKER_POD_FIELDS = {
    "affinity": {"nodeAffinity": _NODE_AFFINITY},
    "tolerations": [{"key": WORKER_TAINT_KEY, "operator": "Exists"}],
}


def run_node_cluster(verb, *arguments):
    run_process(get_setting("NODE_CLUSTER"), verb, *arguments)


@contextlib.contextmanager
def add_worker_nodes():
    """Run `WORKER_NODES` for the duration of the block. Afterwards delete them and their pods."""
    try:
        for name in WORKER_NODES:
            spec = {"taints": [{"key": WORKER_TAINT_KEY, "effect": "NoSchedule"}]}
            node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "spec": spec}
            run_kubectl("create", "-f", "-", stdin=json.dumps(node))
        with ThreadPoolExecutor() as executor:
            list(executor.map(run_node_cluster, ["add-node"] * len(WORKER_NODES), WORKER_NODES))
        yield
    finally:
        for name in WORKER_NODES:
            run_node_cluster("kill-node", name)
        run_kubectl("delete", "nodes", "--ignore-not-found", *WORKER_NODES)
        for name in WORKER_NODES:
            run_kubectl("delete", "pods", "-A", f"--field-selector=spec.nodeName={name}", "--force", "--wait=false")
        wait_for_rollout()


@contextlib.contextmanager
def cordon_worker_nodes():
    """Keep new pods with `WORKER_POD_FIELDS` pending during the block, so that `bind_pods` can bind them."""
    run_kubectl("cordon", *WORKER_NODES)
    try:
        yield
    finally:
        run_kubectl("uncordon", *WORKER_NODES)


def bind_pods(api, pods, fault_rank):
    """Bind `pods[fault_rank]` to `FAULT_NODE`, and the other `pods` to `HEALTHY_NODE`."""
    for rank, pod in enumerate(pods):
        name = pod["metadata"]["name"]
        target = {"kind": "Node", "name": FAULT_NODE if rank == fault_rank else HEALTHY_NODE}
        api.call("POST", f"{api.build_path('Pod', name)}/binding", {"metadata": {"name": name}, "target": target})
