"""Replays every recording against a real API server and the mutating webhook."""

import pytest

from tests.support.recordings import NAMES, Replay


@pytest.mark.parametrize("name", NAMES)
def test_replay_reproduces_and_admits_pods_of_each_step(api, name):
    replay = Replay(api, name)
    for step, recorded in replay.steps.items():
        replay.advance_to(step)
        expected_phases = [stored["status"]["phase"] for stored in recorded["objects"] if stored["kind"] == "Pod"]
        pods = api.list("Pod")
        assert sorted(pod["status"]["phase"] for pod in pods) == sorted(expected_phases)
        assert replay.refusals == []
        for pod in pods:
            is_mutated = "rankwire.io/task" in pod["metadata"]["labels"]
            is_opted_in = "rankwire.io/plugins" in pod["metadata"]["annotations"]
            assert is_mutated == is_opted_in
