"""CPU time per review."""

import json
from statistics import median

from benchmarks.bench import print_table
from benchmarks.chart import draw_chart
from benchmarks.inputs import COMMAND_SCENARIOS, OPA_SCENARIOS, PLUGIN_SCENARIOS
from rankwire.mutation.reinvocation import RECORD_ANNOTATION
from tests.support.admission import apply_patch

JOB_COUNT = 8
ROUND_COUNT = 3


def assert_same_pods(reviews, *servers):
    for body in reviews.read_bytes().splitlines():
        pod = json.loads(body)["request"]["object"]
        first, *others = (apply_patch(pod, server.http.post(path, content=body)) for server, path in servers)
        first["metadata"]["annotations"].pop(RECORD_ANNOTATION, None)  # policy.rego omits it
        assert first != pod
        assert all(other == first for other in others), (first, others)


def measure_interleaved(bench, runs):
    """Return the median CPU time per review of each (server, reviews, path) in `runs`."""
    rounds = [[bench.measure_review_cpu(*run) for run in runs] for _ in range(ROUND_COUNT)]
    return [median(times) for times in zip(*rounds, strict=True)]


def format_review_size(reviews):
    return f"{len(reviews.read_bytes().splitlines()[0]) / 1000:.1f}"


def compare_with_opa(bench):
    captured = {scenario.title: bench.capture_reviews(scenario, JOB_COUNT) for scenario in OPA_SCENARIOS}
    servers = {"rankwire": (bench.rankwire, "/mutate"), "OPA": (bench.enter_context(bench.start_opa()), "/")}
    if bench.release:
        servers[bench.release] = (bench.enter_context(bench.start_release()), "/mutate")
    costs = {}

    def measure_rows():
        for title, reviews in captured.items():
            assert_same_pods(reviews, servers["rankwire"], servers["OPA"])
            runs = [(server, reviews, path) for server, path in servers.values()]
            costs[title] = measure_interleaved(bench, [*runs, (bench.baseline, reviews)])
            rankwire_cost, opa_cost, *_ = costs[title]
            cells = (f"{cost:.0f}" for cost in costs[title])
            yield title, format_review_size(reviews), *cells, f"{opa_cost / rankwire_cost:.1f}x"

    header = ("Review", "KB", *servers, "Bare FastAPI", "Reviews per CPU second, against OPA")
    print_table("CPU per review, in µs", header, measure_rows())
    if bench.chart:
        draw_chart(costs, bench.chart)


def compare_scenarios(bench, title, scenarios):
    captured = [bench.capture_reviews(scenario, JOB_COUNT * 16 // scenario.size) for scenario in scenarios]
    for reviews in captured:
        assert_same_pods(reviews, (bench.rankwire, "/mutate"))
    costs = measure_interleaved(bench, [(bench.rankwire, reviews) for reviews in captured])
    rows = [
        (scenario.title, format_review_size(reviews), f"{cost:.0f}", f"{cost / costs[0]:.2f}")
        for scenario, reviews, cost in zip(scenarios, captured, costs, strict=True)
    ]
    print_table(title, ("Review", "KB", "CPU, µs", "Against the first"), rows)


def compare_plugins(bench):
    compare_scenarios(bench, "Other reviews", PLUGIN_SCENARIOS)


def compare_launchers(bench):
    compare_scenarios(bench, "Reviews by their command", COMMAND_SCENARIOS)
