"""Time added to a pod's creation, as a client of a real API server sees it."""

import base64
import json
import random
import time
from statistics import median, quantiles

from benchmarks import cel
from benchmarks.bench import MUTATING, print_table, select_namespaces
from benchmarks.inputs import OPA_SCENARIOS, ORDINARY, TORCH
from tests.support.admission import apply_patch, build_review, parse_response
from tests.support.api import wait_until
from tests.support.manifests import build_manifest

ROUNDS = 300


def load_submitted_pods(reviews):
    """Load the pods in `reviews`, without the fields that the API server adds."""
    pods = [json.loads(line)["request"]["object"] for line in reviews.read_bytes().splitlines()]
    for pod in pods:
        for key in ("namespace", "managedFields", "finalizers"):
            pod["metadata"].pop(key, None)
    return pods


def time_pod_creations(apis, pods):
    """Return each round's milliseconds by namespace. Dry runs keep etcd and the controllers from adding noise."""
    times = {name: [] for name in apis}
    rng = random.Random(0)
    for round_index in range(ROUNDS):
        body = json.dumps(pods[round_index % len(pods)])
        for name in rng.sample(list(apis), len(apis)):
            api = apis[name]
            started = time.perf_counter()
            api.http.post(api.build_path("Pod") + "?dryRun=All", content=body).raise_for_status()
            times[name].append(1000 * (time.perf_counter() - started))
    return times


def format_added_time(times, name):
    """Format the median time that `name` adds, with its 95% confidence interval."""
    added_times = [
        mutated_time - plain_time for mutated_time, plain_time in zip(times[name], times["none"], strict=True)
    ]
    low, middle, high = quantiles(added_times)
    return f"{middle:.2f} ± {1.57 * (high - low) / len(added_times) ** 0.5:.2f}"


def get_mutated_env(api, pod):
    spec = api.create(pod, dryRun="All")["spec"]
    return spec.get("subdomain") and [container["env"] for container in spec["containers"]]


def measure_added_latency(bench):
    plane = bench.plane
    scenarios = [
        scenario
        for scenario in OPA_SCENARIOS
        if "elastic" not in scenario.annotations and "tasks" in scenario.annotations
    ]
    captured = [load_submitted_pods(bench.capture_reviews(scenario, 2)) for scenario in scenarios]
    apis = {name: plane.api.create_namespace() for name in ("none", "rankwire", "opa")}
    # Both have the shipped configuration, with IfNeeded; neither is called twice, as no other webhook changes the pod.
    opa = bench.enter_context(bench.start_opa())
    plane.register_webhook(bench.rankwire, namespaceSelector=select_namespaces(apis["rankwire"]))
    plane.register_webhook(opa, name="opa", path="/", namespaceSelector=select_namespaces(apis["opa"]))

    def measure_rows():
        for scenario, pods in zip(scenarios, captured, strict=True):
            apis["cel"] = plane.api.create_namespace()
            cel.install_policy(apis["cel"], scenario, select_namespaces(apis["cel"]))
            rankwire_env, *peer_envs = (
                wait_until(lambda n=n, p=pods: get_mutated_env(apis[n], p[1])) for n in ("rankwire", "opa", "cel")
            )
            assert peer_envs == [rankwire_env, rankwire_env]
            before = bench.rankwire.get_cpu_seconds()
            times = time_pod_creations(apis, pods)
            cpu_milliseconds = 1000 * (bench.rankwire.get_cpu_seconds() - before) / ROUNDS
            added_times = (format_added_time(times, name) for name in ("rankwire", "opa", "cel"))
            yield scenario.title, f"{median(times['none']):.1f}", *added_times, f"{cpu_milliseconds:.2f}"

    header = ("Pod", "With none", "rankwire", "OPA", "CEL", "rankwire's own CPU")
    print_table("Time added to a pod's creation, in ms", header, measure_rows())
    plane.api.delete(MUTATING, "opa")
    unannotated_pod = build_manifest(
        "Pod", "plain", annotations={f"example.com/key{n}": "value" for n in range(5)}, pod=ORDINARY
    )
    times = time_pod_creations({name: apis[name] for name in ("none", "rankwire")}, [unannotated_pod])
    print(f"\nmatchConditions add {format_added_time(times, 'rankwire')} ms to a pod that has not opted in.")


def compare_patch_forms(bench):
    """Compare patches of different forms that make the same change to one pod."""
    apis = {name: bench.plane.api.create_namespace() for name in ("none", "narrow", "lists", "empty")}
    for name in list(apis)[1:]:
        bench.plane.register_webhook(
            bench.baseline, name=name, path=f"/replay/{name}", namespaceSelector=select_namespaces(apis[name])
        )

    def measure_rows():
        for scenario in (scenario for scenario in OPA_SCENARIOS if scenario.annotations == TORCH):
            pod = load_submitted_pods(bench.capture_reviews(scenario, 1))[0]
            response = bench.rankwire.http.post("/mutate", json=build_review(pod))
            patched_pod = apply_patch(pod, response)
            narrow = json.loads(base64.b64decode(parse_response(response)["patch"]))
            replaced_values = {
                f"/spec/containers/{n}/env": container["env"]
                for n, container in enumerate(patched_pod["spec"]["containers"])
            }
            replaced_values |= {
                "/metadata/labels": patched_pod["metadata"]["labels"],
                "/spec/subdomain": patched_pod["spec"]["subdomain"],
            }
            lists = [{"op": "add", "path": path, "value": value} for path, value in replaced_values.items()]
            for name, patch in (("narrow", narrow), ("lists", lists), ("empty", [])):
                (bench.directory / name).write_bytes(base64.b64encode(json.dumps(patch).encode()))
            assert wait_until(lambda p=pod: get_mutated_env(apis["narrow"], p)) == wait_until(
                lambda p=pod: get_mutated_env(apis["lists"], p)
            )
            times = time_pod_creations(apis, [pod])
            yield scenario.title, *(format_added_time(times, name) for name in list(apis)[1:])

    header = ("Pod", "An operation for each variable (rankwire)", "Whole lists replaced", "No patch")
    print_table("Time added by the shape of the patch, in ms", header, measure_rows())
