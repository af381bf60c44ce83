"""A coverage-guided fuzzer: `python -m tests.fuzz.run TARGET`. A failing input is saved as `crash-TARGET`.

It takes coverage from `sys.monitoring`, because atheris has no build for Python 3.15 and rankwire needs 3.15.
"""

import argparse
import faulthandler
import json
import random
import resource
import sys
import time
from pathlib import Path

import rankwire
from tests.fuzz import supervisor, targets

MAX_INPUT_BYTES = 8192
MAX_MEMORY_MIB = 512
INPUT_TIMEOUT_SECONDS = 10
EDGE_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    100_000,
    2**63,
    1.5,
    "",
    "0",
    "-",
    "a-1",
    "\u00e9",
    "$(A)",
    [],
    [None],
    {},
    [{}],
]


def mutate_bytes(rng, data, other):
    """Replace a short slice of `data` with nothing, a random byte, repeats of itself or a slice of `other`."""
    start = rng.randint(0, len(data))
    end = start + rng.choice([0, 1, 1, 2, 8, 64])
    other_start = rng.randint(0, len(other))
    replacements = [
        b"",
        rng.randbytes(1),
        bytes([rng.randrange(32, 127)]),
        data[start:end] * rng.choice([2, 100]),
        other[other_start : other_start + rng.randint(1, 64)],
    ]
    return data[:start] + rng.choice(replacements) + data[end:]


def walk_json(tree):
    """Yield the container and key of every value in `tree`."""
    for key in range(len(tree)) if isinstance(tree, list) else tree if isinstance(tree, dict) else ():
        yield tree, key
        yield from walk_json(tree[key])


def mutate_json(rng, data, other):
    """Mutate whole JSON values, because the compiled decoder rejects most changed bytes without new coverage."""
    try:
        tree = json.loads(data)
        parent, key = rng.choice(list(walk_json(tree)))
        other_parent, other_key = rng.choice(list(walk_json(json.loads(other))))
    except ValueError, IndexError, RecursionError:
        return mutate_bytes(rng, data, other)
    match rng.randrange(6):
        case 0:
            return mutate_bytes(rng, data, other)
        case 1:
            del parent[key]
        case 2:
            parent[key] = mutate_bytes(rng, str(parent[key]).encode(errors="ignore")[:500], other).decode(
                errors="ignore"
            )
        case 3:
            parent[other_key if isinstance(parent, dict) else key] = other_parent[other_key]
        case _:
            parent[key] = rng.choice(EDGE_VALUES)
    return json.dumps(tree).encode()


class BranchCounter:
    """Counts the distinct branches taken in rankwire's source."""

    def __init__(self):
        self.count = 0
        monitoring = sys.monitoring
        monitoring.use_tool_id(monitoring.COVERAGE_ID, "fuzzer")
        for event in (monitoring.events.BRANCH_LEFT, monitoring.events.BRANCH_RIGHT):
            monitoring.register_callback(monitoring.COVERAGE_ID, event, self._on_branch)
        monitoring.set_events(monitoring.COVERAGE_ID, monitoring.events.BRANCH_LEFT | monitoring.events.BRANCH_RIGHT)

    def _on_branch(self, code, _source, _destination):
        self.count += code.co_filename.startswith(rankwire.__path__[0])
        return sys.monitoring.DISABLE


TARGETS = {
    "annotations": (targets.fuzz_annotations, targets.generate_annotation_seeds, mutate_bytes),
    "reviews": (targets.fuzz_reviews, targets.generate_review_seeds, mutate_json),
    "manifests": (targets.fuzz_manifests, targets.generate_manifest_seeds, mutate_json),
    "supervisor": (supervisor.fuzz_supervisor_messages, supervisor.generate_supervisor_seeds, mutate_bytes),
    "reports": (supervisor.fuzz_reports, supervisor.generate_report_seeds, mutate_json),
}


def run_fuzzer(name, seconds, seed):
    """Fuzz the target `name`, adding each input that takes a new branch to the corpus."""
    target, generate_seeds, mutate = TARGETS[name]
    rng = random.Random(seed)
    corpus = list(generate_seeds())
    branches = BranchCounter()
    crash_file = Path(f"crash-{name}")
    deadline = time.monotonic() + seconds
    run_count = 0
    while time.monotonic() < deadline:
        data = mutate(rng, rng.choice(corpus), rng.choice(corpus))[:MAX_INPUT_BYTES]
        previous_count = branches.count
        crash_file.write_bytes(data)  # before the run, so that the input of a hang is saved too
        faulthandler.dump_traceback_later(INPUT_TIMEOUT_SECONDS, exit=True)
        target(data)
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < MAX_MEMORY_MIB * 1024
        if branches.count > previous_count:
            corpus.append(data)
        run_count += 1
    crash_file.unlink()
    print(f"{name}: {run_count:,} runs, {branches.count:,} branches, {len(corpus):,} inputs in the corpus, seed {seed}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--seed", type=int, default=random.randrange(2**32))
    options = parser.parse_args()
    run_fuzzer(options.target, options.seconds, options.seed)
