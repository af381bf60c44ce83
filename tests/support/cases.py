"""The cases in tests/cases/, and assertions that compare pods and refusal messages with a case."""

import re

from tests.support.api import ROOT, get_env, load_manifests
from tests.support.manifests import build_manifest, set_owner

CASES = [*load_manifests(path) for path in sorted((ROOT / "tests/cases").glob("*.yaml"))]


def create_case_objects(case, create):
    """Call `create` on the manifest of each object in `case`, in order, and return the results."""
    created = []
    for entry in case["objects"]:
        manifest = build_manifest(**{key: value for key, value in entry.items() if key != "owner"})
        if "owner" in entry:
            set_owner(manifest, created[entry["owner"]])
        created.append(create(manifest))
    return created


def _is_match(expected, actual):
    """Return whether `actual` contains `expected`, recursively. `{"match": pattern}` is a regular expression."""
    if isinstance(expected, dict) and "match" in expected:
        return isinstance(actual, str) and re.search(expected["match"], actual) is not None
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(_is_match(value, actual.get(key)) for key, value in expected.items())
    if isinstance(expected, list):
        return isinstance(actual, list) and all(any(_is_match(value, item) for item in actual) for value in expected)
    return expected == actual


def assert_pods_match(case, pods):
    for hostname, expected in case["expect"].items():
        selected_pods = [
            pod for pod in pods if hostname in ("*", pod["spec"].get("hostname") or pod["metadata"].get("name"))
        ]
        assert selected_pods, f"no pod has the hostname or name {hostname}"
        for pod in selected_pods:
            _assert_pod_matches(pod, expected, hostname)
    return True


def _assert_pod_matches(pod, expected, hostname):
    env_by_container = {}
    for container in pod["spec"]["containers"] + pod["spec"].get("initContainers", []):
        env = get_env(container)
        assert len(env) == len(container.get("env", [])), f"container {container['name']} has duplicate env names"
        env_by_container[container["name"]] = env
    for name, expected_env in {"main": expected.get("env", {}), **expected.get("containers", {})}.items():
        assert _is_match(expected_env, env_by_container[name]), (hostname, env_by_container[name])
    expected_order = expected.get("order", [])
    assert [name for name in env_by_container["main"] if name in expected_order] == expected_order
    for field in ("spec", "metadata"):
        assert _is_match(expected.get(field, {}), pod[field]), (hostname, pod[field])


def assert_refusal_matches(case, message):
    assert all(re.search(pattern, message, re.IGNORECASE) for pattern in case["refused"]), message
    return True
