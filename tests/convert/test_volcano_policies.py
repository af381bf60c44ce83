"""A Volcano Job's lifecycle policies. The expected values follow from Volcano's job controller."""

import pytest

from tests.convert.helpers import Conversion, build_template, build_volcano_job, build_volcano_task, get_refusal

RESTART_ON_FAILURE = {"event": "PodFailed", "action": "RestartJob"}
RESTART_ON_EVICTION = {"event": "PodEvicted", "action": "RestartJob"}
TERMINATE_ON_FAILURE = {"event": "PodFailed", "action": "TerminateJob"}


def convert_job(*policies, to="jobs", restart_policy="Never", **spec):
    task = {"name": "a", "replicas": 2, "template": build_template("fit", restartPolicy=restart_policy)}
    return Conversion(build_volcano_job(task, policies=list(policies), **spec), to=to)


def get_fatal_exit_codes(result, task="a"):
    rules = result.get_job_spec(task).get("podFailurePolicy", {"rules": []})["rules"]
    return next((rule["onExitCodes"] for rule in rules if rule["action"] == "FailJob"), None)


@pytest.mark.parametrize(
    ("policies", "options", "max_restarts"),
    [
        ([RESTART_ON_FAILURE], {}, 2),
        ([RESTART_ON_FAILURE], {"maxRetry": 2**31 - 1}, 999_999),
        ([RESTART_ON_EVICTION, TERMINATE_ON_FAILURE], {}, 0),
        ([RESTART_ON_EVICTION], {}, 0),
        ([RESTART_ON_EVICTION], {"restart_policy": "OnFailure"}, 999_999),
        ([{"event": "*", "action": "RestartJob"}], {"restart_policy": "OnFailure"}, 8),
    ],
)
def test_restart_plugin_retries_as_many_crashes_as_volcano(policies, options, max_restarts):
    result = convert_job(*policies, **options)
    assert result.get_plugins("a")["restart"] == [f"--max-restarts={max_restarts}", "--restart-window=0"]
    assert get_fatal_exit_codes(result) is None


def test_earlier_exit_code_policy_ends_job_that_otherwise_restarts():
    result = convert_job({"exitCode": 3, "action": "AbortJob"}, RESTART_ON_FAILURE)
    assert get_fatal_exit_codes(result) == {"operator": "In", "values": [3]}


def test_only_listed_exit_code_restarts_job():
    result = convert_job({"exitCode": 3, "action": "RestartJob"})
    assert get_fatal_exit_codes(result) == {"operator": "NotIn", "values": [0, 3, 137, 143]}


def test_task_policy_overrides_job_policy():
    tasks = build_volcano_task("a", 1, policies=[TERMINATE_ON_FAILURE]), build_volcano_task("b", 1)
    result = Conversion(build_volcano_job(*tasks, policies=[RESTART_ON_FAILURE]))
    assert get_fatal_exit_codes(result, "a") == {"operator": "NotIn", "values": [0, 137, 143]}
    assert get_fatal_exit_codes(result, "b") is None


def test_jobset_restarts_on_eviction_and_fails_on_crash():
    result = convert_job(RESTART_ON_EVICTION, TERMINATE_ON_FAILURE, to="jobset")
    assert result.specs["oak"]["failurePolicy"] == {
        "maxRestarts": 2,
        "rules": [{"name": "fatalExitCode", "action": "FailJobSet", "onJobFailureReasons": ["PodFailurePolicy"]}],
        "restartStrategy": "BlockingRecreate",
    }
    assert [rule["action"] for rule in result.get_job_spec("a")["podFailurePolicy"]["rules"]] == ["Count", "FailJob"]


def test_task_failed_policy_limits_container_restarts():
    result = convert_job({"event": "TaskFailed", "action": "TerminateJob"}, restart_policy="OnFailure")
    assert result.get_job_spec("a")["backoffLimit"] == 3


def test_dropped_action_is_named():
    result = convert_job({"events": ["PodFailed", "PodEvicted"], "action": "TerminateJob"})
    assert "the action 'TerminateJob' on PodEvicted is dropped" in result.stderr


@pytest.mark.parametrize("field", ["minSuccess", "minAvailable"])
def test_tolerated_failure_is_refused(field):
    refusal = get_refusal(build_volcano_job(build_volcano_task("a", 4), **{field: 3}))
    assert f"under {field}, Volcano completed the job if 3 of 4 pods succeeded" in refusal
