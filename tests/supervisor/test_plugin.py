"""Tests of the `restart` plugin, from a manifest to the supervisor's `Config`."""

import json

import pytest

from rankwire.plugins.builtin.restart import _build_peers
from rankwire.plugins.lifecycle import Lifecycle
from rankwire.plugins.supervision import SupervisorSettings
from rankwire.supervisor.config import Config
from rankwire.webhook.settings import WebhookSettings
from rankwire.workloads.job import Task
from tests.admission.pods import expand_command_words
from tests.support.admission import (
    RefusedError,
    admit_pod,
    apply_patch,
    build_pods,
    build_review,
    post_review,
    validate_workload,
)
from tests.support.api import get_env
from tests.support.hook import remove_hook_wrapper
from tests.support.manifests import build_annotations, build_bare_pod, build_job, build_jobset, build_manifest

MAIN_CONTAINER = {"name": "main", "command": ["python", "$(SCRIPT)", "$$"], "args": ["--", "x"]}


def build_workload(name="train", size=3, *, containers=(MAIN_CONTAINER,), kind="Job", spec=None, **annotations):
    return build_manifest(kind, name, size, build_annotations(**annotations), pod={"containers": containers}, spec=spec)


def admit_containers(manifest):
    """Admit every pod of `manifest`, and return the first container of each."""
    return [admit_pod(pod, manifest)["spec"]["containers"][0] for pod in build_pods(manifest)]


def admit_configs(*manifests):
    containers = [*admit_containers(manifest) for manifest in manifests]
    return [Config.from_json(expand_command_words(container)[4]) for container in containers]


def list_completion_hostnames(config):
    return [*task.list_hostnames()[: task.ending] for task in config.peers]


def test_command_is_wrapped_and_args_and_env_are_unchanged():
    unwrapped = admit_containers(build_workload(plugins="pytorch"))[1]
    wrapped = admit_containers(build_workload(plugins="pytorch, restart"))[1]
    assert wrapped["command"][:4] == ["python3", "-I", "-S", "/etc/rankwire/restart"]
    assert remove_hook_wrapper(wrapped["command"][5:]) == ["--", *MAIN_CONTAINER["command"]]
    assert wrapped["args"] == MAIN_CONTAINER["args"]
    assert get_env(wrapped) == get_env(unwrapped)


def test_token_is_mounted_only_in_main_container():
    train = build_workload(containers=[{"name": "istio-proxy"}, MAIN_CONTAINER], plugins="jax, restart")
    sidecar, main = admit_pod(next(build_pods(train)), train)["spec"]["containers"]
    assert "volumeMounts" not in sidecar
    assert "command" not in sidecar
    writable_paths = [mount["mountPath"] for mount in main["volumeMounts"] if not mount.get("readOnly")]
    assert writable_paths == [Config("", 0).state_directory]


def test_config_contains_plugin_flags_and_pod_settings():
    plugins = "restart: --max-restarts=0 --start-timeout=9 --hang-timeout=8 --stop-timeout=7 --port=6"
    main = MAIN_CONTAINER | {"terminationMessagePath": "/end"}
    expected = Config(
        name="train-2.train",
        rank=2,
        leader="train-0.train",
        peers=(),
        port=6,
        max_restarts=0,
        start_timeout=9,
        hang_timeout=8,
        stop_timeout=7,
        termination_log="/end",
        in_batch_job=True,
    )
    assert admit_configs(build_workload(containers=[main], plugins=plugins))[2] == expected
    assert not admit_configs(build_workload(kind="StatefulSet", plugins="restart"))[0].in_batch_job


def test_job_of_one_task_without_command_runs_unsupervised_and_draws_warning():
    workload = build_workload(plugins="pytorch, restart", containers=[{"name": "main", "args": ["x"]}])
    assert any("the job runs without restart" in warning for warning in validate_workload(workload))
    pod = admit_pod(next(build_pods(workload)), workload)
    assert "command" not in pod["spec"]["containers"][0]
    assert get_env(pod["spec"]["containers"][0])["WORLD_SIZE"] == "3"
    assert "rankwire.io/supervised" not in pod["metadata"]["labels"]


def test_progress_pattern_reaches_supervisor_as_text():
    pattern = r"$(HOME) step \d{1,3}: \[.*\]$"
    flags = f"--hang-timeout=9, --stall-timeout=0, --checkpoint-timeout=7, '--progress-pattern={pattern}'"
    config = admit_configs(build_workload(plugins=f"restart: [{flags}]"))[0]
    assert config.progress_pattern == pattern
    assert config.stall_timeout == 0
    assert config.checkpoint_timeout == 7


def test_config_uses_framework_ranks_and_lifecycle_completion_tasks():
    tasks = {"chief": 1, "worker": 2, "ps": 1, "evaluator": 1}
    annotations = {"plugins": "tensorflow, restart", "tasks": "chief=1,worker=2,ps=1,evaluator=1"}
    configs = admit_configs(*(build_workload(f"a-{task}", size, **annotations) for task, size in tasks.items()))
    [leader] = [config for config in configs if config.is_leader]
    peer_hostnames = [*task.list_hostnames() for task in leader.peers]
    assert peer_hostnames == [config.name for config in sorted(configs, key=lambda config: config.rank)]
    assert leader.name == "a-ps-0.a"
    assert list_completion_hostnames(leader) == ["a-chief-0.a"]
    assert [config.name for config in configs if config.left_to_finish] == ["a-evaluator-0.a"]


def test_mpi_workers_use_launcher_as_leader_when_they_have_only_ssh():
    master = build_workload("a-master", 1, plugins="mpi, restart", tasks="worker=2,master=1")
    configs = admit_configs(master, build_workload("a-worker", 2, plugins="ssh, restart", tasks="worker=2,master=1"))
    assert [config.rank for config in configs] == [0, 1, 2]
    assert [config.leader for config in configs] == ["a-master-0.a"] * 3
    assert "initContainers" not in admit_pod(next(build_pods(master)), master)["spec"]


def test_single_mpi_job_completes_with_first_pod():
    launcher = {"name": "main", "command": ["mpirun", "train"]}
    leader = admit_configs(build_workload(containers=[launcher], plugins="mpi, restart"))[0]
    assert list_completion_hostnames(leader) == ["train-0.train"]


def test_plugin_generated_command_is_wrapped():
    head = admit_containers(build_workload(containers=[{"name": "main"}], plugins="ray, restart"))[0]
    assert head["command"][5:9] == ["--", "ray", "start", "--head"]


@pytest.mark.parametrize("spec", [{}, {"completionMode": "NonIndexed"}])
def test_each_pod_is_a_separate_group_in_elastic_job(spec):
    elastic = '{"minReplicas": 2, "maxReplicas": 4, "rdzvHost": "store"}'
    torchrun = {"name": "main", "command": ["torchrun", "train.py"]}
    configs = admit_configs(
        build_workload(containers=[torchrun], spec=spec, plugins="pytorch, restart", elastic=elastic)
    )
    assert len(configs) == 3
    for config in configs:
        assert config.is_leader
        assert config.leader == ""
        assert config.peers == ()


@pytest.mark.parametrize(
    "task_fields", [{}, {"first_ordinal": 5}, {"pods_per_job": 2}, {"size": 1, "fixed_hostname": "x"}]
)
def test_peer_hostnames_match_task_addresses(task_fields):
    task = Task(**{"name": "worker", "size": 6, "prefix": "a-worker", "subdomain": "a", **task_fields})
    assert _build_peers(task, Lifecycle()).list_hostnames() == task.list_addresses()


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"plugins": "restart", "containers": [{"name": "main", "args": ["x"]}]}, "'main' has no command"),
        (
            {
                "plugins": "jax, restart",
                "name": "a-worker",
                "tasks": "master=1,worker=3",
                "containers": [{"name": "main"}],
            },
            "has no command",
        ),
        ({"plugins": "{jax: [--port=23400], restart: []}"}, "both use port 23400"),
        ({"plugins": "restart: --fail-on=0"}, "--fail-on must be a comma-separated list of exit codes from 1 to 255"),
        ({"plugins": "restart: --replace-on=1,256"}, "--replace-on must be a comma-separated list"),
        ({"plugins": "restart: --fail-on=3,4 --replace-on=4"}, "both list exit code 4"),
        ({"plugins": "restart: --progress-pattern=step"}, "add --hang-timeout=SECONDS"),
        ({"plugins": "restart: --hang-timeout=9 --progress-pattern=step("}, "must be a regular expression"),
        ({"plugins": "restart: --max-restarts=-1"}, "--max-restarts must be an integer"),
        ({"plugins": "{pytorch: [], restart: [--hang-timeout=60]}", "elastic": "2:3"}, "cannot work in an elastic job"),
    ],
)
def test_invalid_configuration_is_refused(options, expected_message):
    with pytest.raises(RefusedError, match=expected_message.replace("'", ".")):
        validate_workload(build_workload(**options))


def test_workload_is_refused_when_a_peer_task_lacks_restart():
    pod = {"containers": [MAIN_CONTAINER]}
    tasks = {"master": build_job(size=1, pod=pod, plugins="jax, restart"), "worker": build_job(pod=pod, plugins="jax")}
    with pytest.raises(RefusedError, match="lacks the plugin restart"):
        validate_workload(build_jobset("a", **{name: (1, job) for name, job in tasks.items()}))


def build_rule(action, *values, operator="In", **fields):
    return {"action": action, "onExitCodes": {"operator": operator, "values": list(values), **fields}}


def build_policy(*rules):
    return {"podFailurePolicy": {"rules": list(rules)}}


def test_config_contains_window_backoff_and_grace_period():
    train = build_workload(plugins="restart: --restart-window=0 --backoff=2")
    train["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 90
    config = admit_configs(train)[1]
    assert config.restart_window == 0
    assert config.backoff == 2
    assert config.grace_period == 90


@pytest.mark.parametrize(
    ("flags", "rules", "expected_fail_on", "expected_replace_on"),
    [
        ("", [build_rule("FailJob", 42), build_rule("Ignore", 75)], (42,), (75,)),
        ("", [build_rule("Count", 1), build_rule("Ignore", 2), build_rule("FailIndex", 1, 2, 3)], (3,), (2,)),
        ("", [build_rule("FailJob", *range(2, 255), operator="NotIn")], (1, 255), ()),
        (
            "",
            [build_rule("FailJob", 1, containerName="proxy"), build_rule("FailJob", 2, containerName="main")],
            (2,),
            (),
        ),
        ("", [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}], (), ()),
        ("--fail-on=75,9", [build_rule("FailJob", 42), build_rule("Ignore", 75, 76)], (9, 75), (76,)),
        ("--replace-on=42", [build_rule("FailJob", 42, 43)], (43,), (42,)),
        ("--fail-on= --replace-on=", [build_rule("FailJob", 42), build_rule("Ignore", 75)], (), ()),
    ],
)
def test_exit_codes_default_to_first_matching_failure_rule(flags, rules, expected_fail_on, expected_replace_on):
    plugins = json.dumps({"restart": flags.split()})
    config = admit_configs(build_workload(size=1, spec=build_policy(*rules), plugins=plugins))[0]
    assert config.fail_on == expected_fail_on
    assert config.replace_on == expected_replace_on


def test_failure_policy_applies_to_job_with_declared_tasks():
    train = build_workload(
        "a-worker", 1, spec=build_policy(build_rule("FailJob", 42)), plugins="restart", tasks="worker=1"
    )
    assert admit_configs(train)[0].fail_on == (42,)


def test_failure_policy_is_that_of_the_pods_replicated_job():
    jobs = {
        name: build_workload(f"a-{name}-0", 1, spec=build_policy(build_rule("FailJob", code)), plugins="jax, restart")
        for name, code in {"master": 41, "worker": 42}.items()
    }
    jobset = build_jobset("a", **{name: (1, job) for name, job in jobs.items()})
    pod = next(build_pods(jobs["worker"]))
    del pod["spec"]["hostname"]
    labels = {"jobset-name": "a", "jobset-uid": "uid", "replicatedjob-name": "worker", "job-index": "0"}
    pod["metadata"]["labels"] |= {f"jobset.sigs.k8s.io/{key}": value for key, value in labels.items()}
    assert parse_pod_config(admit_pod(pod, jobset)).fail_on == (42,)


def parse_pod_config(pod):
    return Config.from_json(pod["spec"]["containers"][0]["command"][4])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, True),
        ({"kind": "StatefulSet"}, True),
        ({"spec": {"backoffLimit": 0}}, False),
        ({"spec": {"backoffLimitPerIndex": 0}}, False),
        ({"spec": {"backoffLimitPerIndex": 1}}, True),
    ],
)
def test_config_says_whether_workload_tolerates_pod_failure(options, expected):
    assert admit_configs(build_workload(size=1, plugins="restart", **options))[0].can_tolerate_pod_failure is expected


def test_bare_pod_requests_no_replacement():
    pod = build_bare_pod("a-worker-0", {"containers": [MAIN_CONTAINER]}, plugins="restart", tasks="worker=1")
    config = parse_pod_config(admit_pod(pod))
    assert not config.should_replace_failing_pods
    assert not config.can_tolerate_pod_failure


OWN_SHARED_MEMORY = {"volumeMounts": [{"name": "own", "mountPath": "/dev/shm"}]}


@pytest.mark.parametrize(
    ("pod_fields", "expected_directory"),
    [
        ({}, "/dev/shm"),
        ({"initContainers": [{"name": "download"}]}, "/dev/shm"),
        ({"containers": [MAIN_CONTAINER, {"name": "cache"} | OWN_SHARED_MEMORY]}, "/dev/shm"),
        ({"containers": [MAIN_CONTAINER, {"name": "cache"}]}, ""),
        ({"initContainers": [{"name": "cache", "restartPolicy": "Always"}]}, ""),
        ({"containers": [MAIN_CONTAINER | OWN_SHARED_MEMORY]}, ""),
        ({"hostIPC": True}, ""),
    ],
)
def test_shared_memory_is_cleared_only_if_main_container_alone_uses_it(pod_fields, expected_directory):
    train = build_job(pod={"containers": [MAIN_CONTAINER]} | pod_fields, plugins="pytorch, restart")
    assert admit_configs(train)[0].shared_memory_directory == expected_directory


def test_settings_add_report_token_and_disable_replacements():
    train = build_job(pod={"containers": [MAIN_CONTAINER], "serviceAccountName": "default"}, plugins="restart")
    pod = next(build_pods(train))
    settings = WebhookSettings(SupervisorSettings("http://controller:8081", should_replace_failing_pods=False))
    patched_pod = apply_patch(pod, post_review("/mutate", build_review(pod), [train], settings=settings))
    config = parse_pod_config(patched_pod)
    mount = patched_pod["spec"]["containers"][0]["volumeMounts"][-1]
    [volume] = [volume for volume in patched_pod["spec"]["volumes"] if volume["name"] == mount["name"]]
    token = volume["projected"]["sources"][0]["serviceAccountToken"]
    assert token["audience"] == "rankwire.io/reports"
    assert config.report_token_file == f"{mount['mountPath']}/{token['path']}"
    assert config.report_url == "http://controller:8081"
    assert not config.should_replace_failing_pods


EARLY_REPLACEMENT = {"podReplacementPolicy": "TerminatingOrFailed"}


@pytest.mark.parametrize("field", ["backoffLimit", "backoffLimitPerIndex"])
def test_default_replacement_policy_draws_no_warning_if_admission_changes_it(field):
    workload = build_workload(spec=EARLY_REPLACEMENT | {field: 0}, plugins="restart")
    assert validate_workload(workload) == []
    assert validate_workload(build_jobset("a", worker=(1, workload))) == []


def test_default_replacement_policy_draws_warning_in_elastic_job():
    torchrun = {"name": "main", "command": ["torchrun", "train.py"]}
    workload = build_workload(containers=[torchrun], spec=EARLY_REPLACEMENT, plugins="restart", elastic="1:3")
    [warning] = validate_workload(workload)
    assert "each evicted or deleted pod counts toward the Job's backoffLimit" in warning


def test_warning_does_not_advise_setting_a_field_that_is_set():
    torchrun = {"name": "main", "command": ["torchrun", "train.py"]}
    [warning] = validate_workload(
        build_workload(containers=[torchrun], spec={"backoffLimitPerIndex": 0}, plugins="pytorch")
    )
    assert "raise backoffLimitPerIndex, which is 0" in warning


def test_liveness_probe_allows_for_startup_and_stop_times():
    probes = {
        "livenessProbe": {"tcpSocket": {"port": "web"}, "initialDelaySeconds": 7, "periodSeconds": 4},
        "startupProbe": {"tcpSocket": {"port": "web"}, "failureThreshold": 6, "periodSeconds": 10},
        "ports": [{"name": "web", "containerPort": 8000}],
    }
    container = admit_containers(build_workload(containers=[MAIN_CONTAINER | probes], plugins="restart"))[0]
    probe = container["livenessProbe"]
    assert probe["exec"]["command"][4:] == ["67", "1", "tcp", "", "8000"]
    assert probe["failureThreshold"] == 3 + 8  # 8 periods cover the grace period of 30 s
    assert "tcpSocket" not in probe
    assert container["startupProbe"] == probes["startupProbe"]


@pytest.mark.parametrize("plugins", ["pytorch", "pytorch, restart"])
@pytest.mark.parametrize(
    ("user_env", "expected"), [([], "300"), ([{"name": "TORCH_ELASTIC_SHUTDOWN_TIMEOUT", "value": "9"}], "9")]
)
def test_torchrun_shutdown_timeout_defaults_to_grace_period(plugins, user_env, expected):
    container = {"name": "main", "command": ["torchrun", "train.py"], "env": user_env}
    train = build_job(pod={"containers": [container], "terminationGracePeriodSeconds": 300}, plugins=plugins)
    assert get_env(admit_containers(train)[0])["TORCH_ELASTIC_SHUTDOWN_TIMEOUT"] == expected
