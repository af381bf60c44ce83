"""A refusal about roles suggests flags. A job with the suggested flags must be admitted."""

import json
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.admission import RefusedError, validate_workload
from tests.support.manifests import build_job, build_jobset, build_template, build_volcano_job

TASKS = ["initializer", "node", "trainer", "master", "worker", "leader", "head", "chief", "ps"]


def build_workload(kind, has_plugin, plugin, *, flags):
    """Build a workload with one pod per task in `has_plugin`. Tasks that map to True get `plugin` with `flags`."""
    annotation = json.dumps({plugin: [f"--{role}={tasks}" for role, tasks in flags.items()]})
    if kind == "Volcano":
        annotations = {"rankwire.io/plugins": annotation}
        tasks = {task: (1, build_template(annotations if has_plugin[task] else {})) for task in has_plugin}
        return build_volcano_job("a", **tasks)
    jobs = {task: build_job(size=1, plugins=annotation) for task in has_plugin}
    for task, job in jobs.items():
        if not has_plugin[task]:
            job["spec"]["template"]["metadata"]["annotations"] = {}
    return build_jobset("a", **{task: (1, job) for task, job in jobs.items()})


def get_refusal(kind, has_plugin, plugin, *, flags):
    """Return the refusal message for the workload from `build_workload`, or None if the workload is admitted."""
    try:
        validate_workload(build_workload(kind, has_plugin, plugin, flags=flags))
    except RefusedError as error:
        return str(error)
    return None


@settings(max_examples=200)
@given(
    st.sampled_from(["JobSet", "Volcano"]),
    st.dictionaries(st.sampled_from(TASKS), st.booleans(), min_size=1, max_size=5).filter(
        lambda tasks: any(tasks.values())
    ),
    st.sampled_from(["pytorch", "jax", "mpi", "ray", "vllm", "tensorflow"]),
)
@example("JobSet", {"initializer": False, "node": True}, "pytorch")
@example("JobSet", {"leader": False, "worker": True}, "jax")
@example("JobSet", {"worker": True, "node": True}, "pytorch")
def test_job_is_admitted_with_suggested_flags(kind, has_plugin, plugin):
    message = get_refusal(kind, has_plugin, plugin, flags={})
    if message:
        flags = dict(re.findall(r"--(\w+)=([\w,-]*?),?(?= |$)", message))
        if not flags:
            assert plugin == "tensorflow"  # no flag can fix a job that has only parameter servers
            assert [task for task in has_plugin if has_plugin[task]] == ["ps"]
            return
        assert get_refusal(kind, has_plugin, plugin, flags=flags) is None, message


def test_hint_names_task_that_has_plugin():
    assert "--worker=node " in get_refusal("JobSet", {"initializer": False, "node": True}, "pytorch", flags={})


@pytest.mark.parametrize("misspelled_name", ["nod", "initialiser"])
def test_refusal_lists_valid_tasks_when_task_name_is_misspelled(misspelled_name):
    message = get_refusal("JobSet", {"initializer": False, "node": True}, "pytorch", flags={"worker": misspelled_name})
    assert message.endswith("use one of node")
