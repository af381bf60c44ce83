"""Completion, failure, restart and scheduling behaviour of converted jobs."""

import pytest

from tests.convert.helpers import (
    TARGETS,
    Conversion,
    build_field_ref,
    build_pytorch_job,
    build_script_template,
    build_template,
    build_volcano_job,
    build_volcano_task,
    get_refusal,
    load_sample,
    run_convert,
)

QUEUED_METADATA = {"labels": {"kueue.x-k8s.io/queue-name": "research"}}
COMPLETE_JOB_POLICIES = [{"event": "TaskCompleted", "action": "CompleteJob"}]
RESTART_JOB_POLICIES = [{"event": "PodFailed", "action": "RestartJob"}]
TERMINATE_JOB_POLICIES = [{"event": "PodFailed", "action": "TerminateJob"}]


@pytest.mark.parametrize(
    ("documents", "leader"),
    [
        ([build_pytorch_job()], "master"),
        (load_sample("tensorflow.yaml"), "chief"),
        (load_sample("xgboost.yaml"), "master"),
        (load_sample("mpi-v1.yaml"), "launcher"),
        (load_sample("train-mpi.yaml"), "launcher"),
        (
            [
                build_volcano_job(
                    build_volcano_task("ps", 1), build_volcano_task("worker", 2, policies=COMPLETE_JOB_POLICIES)
                )
            ],
            "worker",
        ),
    ],
)
def test_converted_job_completes_with_same_task_as_source(documents, leader):
    templates = [spec["template"] for spec in Conversion(*documents).specs.values()]
    assert {template["metadata"]["annotations"]["rankwire.io/ends-with"] for template in templates} == {leader}
    [jobset] = Conversion(*documents, to="jobset").specs.values()
    assert jobset["successPolicy"] == {"operator": "All", "targetReplicatedJobs": [leader]}


@pytest.mark.parametrize(("policy", "rule"), [("", {"rules": [{"succeededIndexes": "0"}]}), ("AllWorkers", None)])
def test_tf_job_without_chief_completes_with_worker_0_unless_all_workers_required(policy, rule):
    [job] = load_sample("tensorflow.yaml")
    del job["spec"]["tfReplicaSpecs"]["Master"]
    job["spec"]["successPolicy"] = policy
    result = Conversion(job)
    assert result.get_job_spec("worker").get("successPolicy") == rule
    assert result.get_annotation("ps", "rankwire.io/ends-with") == "worker"


def test_completion_on_any_task_requires_jobset():
    job = build_volcano_job(build_volcano_task("a", 1), build_volcano_task("b", 1), policies=COMPLETE_JOB_POLICIES)
    assert Conversion(job, to="jobset").specs["oak"]["successPolicy"]["operator"] == "Any"
    assert "completes when any of the tasks a, b succeeds" in get_refusal(job)


def test_min_success_is_converted_for_one_task_and_refused_for_several():
    result = Conversion(build_volcano_job(build_volcano_task("a", 4), minSuccess=3, policies=TERMINATE_JOB_POLICIES))
    assert result.get_job_spec("a")["successPolicy"] == {"rules": [{"succeededCount": 3}]}
    assert "replace minSuccess" in get_refusal(
        build_volcano_job(build_volcano_task("a", 2), build_volcano_task("b", 2), minSuccess=3)
    )


def test_ttl_is_raised_for_jobs_but_not_for_jobset():
    assert Conversion(*load_sample("mpi-v2beta1.yaml")).get_job_spec("launcher")["ttlSecondsAfterFinished"] == 60
    assert Conversion(*load_sample("mpi-v2beta1.yaml"), to="jobset").specs["mesh"]["ttlSecondsAfterFinished"] == 0


@pytest.mark.parametrize("to", TARGETS)
def test_restart_policy_never_fails_job_on_crash_but_not_on_disruption(to):
    spec = Conversion(build_pytorch_job(restart_policy="Never"), to=to).get_job_spec("worker")
    ignore_rule, fail_rule = spec["podFailurePolicy"]["rules"]
    assert ignore_rule["action"] == "Ignore"
    assert ignore_rule["onPodConditions"][0]["type"] == "DisruptionTarget"
    assert fail_rule == {"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [0, 137, 143]}}
    assert spec["backoffLimit"] == 3
    assert spec["podReplacementPolicy"] == "Failed"


def test_low_backoff_limit_is_raised_and_log_loss_is_reported():
    result = Conversion(build_pytorch_job(runPolicy={"cleanPodPolicy": "None", "backoffLimit": 1}))
    assert result.get_job_spec("worker")["backoffLimit"] == 3
    assert "backoffLimit is now 3, not 1" in result.stderr
    assert "failed pods' logs are lost" in result.stderr


def test_restart_job_policy_becomes_restart_plugin():
    result = Conversion(
        build_volcano_job(
            build_volcano_task("a", 1), build_volcano_task("b", 2), policies=RESTART_JOB_POLICIES, maxRetry=5
        )
    )
    assert [result.get_plugins(task)["restart"] for task in "ab"] == [["--max-restarts=4", "--restart-window=0"]] * 2
    assert "python3" in result.stderr


def test_jobset_restarts_all_pods_on_first_failure():
    task = {"name": "a", "replicas": 2, "template": build_template(restartPolicy="Never")}
    result = Conversion(build_volcano_job(task, policies=RESTART_JOB_POLICIES), to="jobset")
    assert result.specs["oak"]["failurePolicy"] == {"maxRestarts": 2, "restartStrategy": "BlockingRecreate"}
    assert result.get_job_spec("a")["backoffLimit"] == 0
    assert result.get_pod_spec("a")["restartPolicy"] == "Never"
    assert "uses the image's entrypoint; use --to jobset" in get_refusal(
        build_volcano_job(task, policies=RESTART_JOB_POLICIES)
    )


def test_volcano_depends_on_becomes_jobset_depends_on():
    job = build_volcano_job(build_volcano_task("a", 1, dependsOn={"name": ["b"]}), build_volcano_task("b", 1))
    replicated_jobs = Conversion(job, to="jobset").specs["oak"]["replicatedJobs"]
    order = [(entry["name"], entry.get("dependsOn")) for entry in replicated_jobs]
    assert order == [("b", None), ("a", [{"name": "b", "status": "Ready"}])]
    assert "use --to jobset" in get_refusal(job)


def test_queued_job_is_merged_when_templates_are_equal():
    result = Conversion(
        build_pytorch_job(
            build_script_template("ping oak-master-0 oak-worker-1; torchrun a.py"), metadata=QUEUED_METADATA
        )
    )
    [(name, job)] = result.objects.items()
    assert name == "oak"
    assert job["metadata"]["labels"] == QUEUED_METADATA["labels"]
    assert job["spec"]["completions"] == 3
    assert job["spec"]["successPolicy"] == {"rules": [{"succeededIndexes": "0"}]}
    assert "ping oak-0.oak oak-2.oak;" in result.stdout
    assert [env["pytorch"]["RANK"] for env in result.pod_env.values()] == ["0", "1", "2"]


@pytest.mark.parametrize(
    "queue", [{"metadata": QUEUED_METADATA}, {"runPolicy": {"managedBy": "kueue.x-k8s.io/multikueue"}}], ids=str
)
def test_queued_job_requires_jobset_when_templates_differ(queue):
    job = build_pytorch_job(**queue)
    job["spec"]["pytorchReplicaSpecs"]["Master"] = {"template": build_template("torchrun", "lead.py")}
    assert "use --to jobset" in get_refusal(job)
    assert list(Conversion(job, to="jobset").objects) == ["oak"]
    forced_result = run_convert(job, force=True)
    assert forced_result.exit_code == 0
    assert forced_result.stdout.count("kind: Job") == 2
    assert "warning:" in forced_result.stderr


def test_merged_job_is_refused_when_replica_index_label_is_read():
    template = build_template(
        "fit", env={"SHARD": build_field_ref("metadata.labels['training.kubeflow.org/replica-index']")}
    )
    assert "or use --to jobset" in get_refusal(build_pytorch_job(template, metadata=QUEUED_METADATA))


def test_volcano_scheduler_queue_and_gang_are_preserved():
    spec = {"schedulerName": "volcano", "queue": "physics", "minAvailable": 3, "priorityClassName": "high"}
    result = Conversion(build_volcano_job(build_volcano_task("worker", 4), policies=TERMINATE_JOB_POLICIES, **spec))
    assert result.get_pod_spec("worker")["schedulerName"] == "volcano"
    assert result.get_pod_spec("worker")["priorityClassName"] == "high"
    assert result.get_annotation("worker", "scheduling.volcano.sh/queue-name") == "physics"
    assert result.objects["oak-worker"]["metadata"]["annotations"] == {"scheduling.volcano.sh/group-min-member": "3"}


def test_custom_scheduler_is_preserved_and_removed_pod_group_is_reported():
    policy = {"schedulingPolicy": {"priorityClass": "high"}}
    result = Conversion(build_pytorch_job(build_template("torchrun", schedulerName="gangs"), runPolicy=policy))
    assert result.get_pod_spec("worker")["schedulerName"] == "gangs"
    assert result.get_pod_spec("worker")["priorityClassName"] == "high"
    assert (
        "schedulerName: gangs, so they still need that scheduler; "
        "the operator's PodGroup no longer exists" in result.stderr
    )


def test_merged_job_is_refused_when_hostname_is_tested_for_task_name():
    job = build_pytorch_job(build_script_template("[[ $HOSTNAME == *master* ]] && lead"), metadata=QUEUED_METADATA)
    assert "oak-master-0 is now oak-0; read $JOB_COMPLETION_INDEX instead, or use --to jobset" in get_refusal(job)
