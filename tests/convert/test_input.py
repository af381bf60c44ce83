"""Input encodings, malformed values and repairable template errors."""

import json
import random

import pytest
import yaml

from tests.convert.helpers import (
    SAMPLE_DIRECTORY,
    SAMPLE_NAMES,
    TARGETS,
    Conversion,
    build_pytorch_job,
    build_template,
    load_sample,
    run_convert,
)
from tests.support.cli import run_cli

INVALID_VALUES = [None, 0, -1, 2**40, True, "", "a b", [], [1], [{}], {}, {"name": []}]


def dump_as_server_list(documents):
    server_metadata = {
        "uid": "1",
        "resourceVersion": "2",
        "creationTimestamp": None,
        "managedFields": [{"manager": "kubectl"}],
    }
    items = [
        document | {"metadata": document["metadata"] | server_metadata, "status": {"conditions": []}}
        for document in documents
    ]
    return yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": items}, sort_keys=False).encode()


def iter_entries(tree):
    """Yield the parent and key of every value under `tree`."""
    if not isinstance(tree, dict | list):
        return
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        yield from iter_entries(value)


@pytest.mark.parametrize("name", [name for name in SAMPLE_NAMES if name.endswith(".yaml")])
def test_output_is_identical_for_all_input_encodings(name):
    text = (SAMPLE_DIRECTORY / name).read_text()
    documents = load_sample(name)
    expected = run_cli("convert", "-", stdin=text)
    assert expected.exit_code == 0, expected.stderr
    encodings = (
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        f"# a comment\n---\n{text}\n---\n\n".encode(),
        json.dumps(documents, indent="\t").encode(),
        dump_as_server_list(documents),
    )
    for content in encodings:
        assert run_cli("convert", "-", stdin=content).stdout == expected.stdout


def test_output_quotes_strings_that_kubectl_would_parse_as_other_types():
    stdout = Conversion(*load_sample("pytorch-elastic.yaml")).stdout
    assert "value: 'y'" in stdout
    assert "value: '1e3'" in stdout


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_invalid_value_in_any_field_yields_output_or_error_message(name):
    rng = random.Random(name)
    sample_json = json.dumps(load_sample(name))
    for _ in range(20):
        documents = json.loads(sample_json)
        parent, key = rng.choice(list(iter_entries(documents)))
        parent[key] = rng.choice(INVALID_VALUES)
        result = run_convert(*documents, to=rng.choice(TARGETS))
        assert result.exit_code in (0, 1)
        assert bool(result.stdout) == (result.exit_code == 0)
        assert ("error:" in result.stderr) == (result.exit_code == 1)


def test_quoted_replica_count_is_parsed_as_integer():
    text = (SAMPLE_DIRECTORY / "jax.yaml").read_text()
    result = run_cli("convert", "-", stdin=text.replace("replicas: 3", "replicas: '3'"))
    assert result.exit_code == 0
    assert result.stdout == run_cli("convert", "-", stdin=text).stdout


def test_misspelled_kind_is_reported():
    text = (SAMPLE_DIRECTORY / "jax.yaml").read_text()
    assert "kind is misspelled" in run_cli("convert", "-", stdin=text.replace("JAXJob", "JaxJob")).stderr


def test_unambiguous_template_errors_are_repaired():
    env = [{"name": "A", "value": "old"}, {"name": "A", "value": "new"}]
    resources = {"requests": {"cpu": 0.5, "nvidia.com/gpu": 1}}
    template = build_template("torchrun", container={"env": env, "resources": resources})
    container = Conversion(build_pytorch_job(template)).get_container("worker")
    assert container["resources"] == {"requests": {"cpu": "0.5", "nvidia.com/gpu": 1}, "limits": {"nvidia.com/gpu": 1}}
    assert container["env"][:-1] == env[1:]
