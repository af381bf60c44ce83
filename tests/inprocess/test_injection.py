"""How admission adds the hook to a pod."""

import pytest

from rankwire.inprocess import HOOK_PATH
from tests.admission.pods import FAILURE_POLICY, admit_workload_pod, build_env
from tests.support.admission import validate_workload
from tests.support.api import get_env
from tests.support.manifests import build_job

SHELL_SCRIPT = (
    'export PYTHONPATH="/etc/rankwire/hook${PYTHONPATH:+:$PYTHONPATH}"; '
    '[ ! -d /etc/rankwire/hook/lib ] || export PYTHONUSERBASE="${PYTHONUSERBASE-/etc/rankwire/hook}"; exec "$@"'
)
SHELL_ARGUMENTS = ["-c", SHELL_SCRIPT, HOOK_PATH]
WRAPPER_ARGUMENTS = {"@python": ["-E", "-S", HOOK_PATH], "@shell": SHELL_ARGUMENTS}


def admit_container(*arguments, **options):
    return admit_workload_pod(*arguments, **options)["spec"]["containers"][0]


def parse_expected_words(line):
    return [*WRAPPER_ARGUMENTS.get(word, [word]) for word in line.split()]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python t.py", "python @python python t.py"),
        ("/opt/py/python3.12 -m t", "/opt/py/python3.12 @python /opt/py/python3.12 -m t"),
        ("python -c pass", "python @python python -c pass"),
        ("torchrun t.py", "python3 @python torchrun t.py"),
        ("/usr/local/bin/torchrun t.py", "python3 @python /usr/local/bin/torchrun t.py"),
        ("/app/.venv/bin/torchrun t.py", "/app/.venv/bin/python3 @python /app/.venv/bin/torchrun t.py"),
        ("./t.py", "python3 @python ./t.py"),
        ("/bin/bash run.sh", "/bin/bash @shell /bin/bash run.sh"),
        ("make train", "/bin/sh @shell make train"),
        ("uv run torchrun t.py", "uv run python3 @python torchrun t.py"),
        ("uv run t.py", "/bin/sh @shell uv run t.py"),
        ("env PYTHONPATH=/src python t.py", "env PYTHONPATH=/src python @python python t.py"),
    ],
)
def test_wrapper_runs_on_program_that_command_implies(command, expected):
    assert admit_container(command)["command"] == parse_expected_words(expected)


def test_wrapper_is_in_args_when_program_is():
    container = admit_container({"command": ["tini", "--"], "args": ["python", "t.py"]})
    assert container["command"] == ["tini", "--"]
    assert container["args"] == parse_expected_words("python @python python t.py")


def test_wrapper_follows_supervisor_and_needs_no_shell():
    command = admit_container("/app/train", plugins="pytorch, restart")["command"]
    assert command[command.index("--") + 1 :] == parse_expected_words("python3 @python /app/train")


def test_two_plugins_share_one_wrapper_and_mount():
    container = admit_container("python t.py", plugins="pytorch, jax")
    assert container["command"].count(HOOK_PATH) == 1
    assert [mount["name"] for mount in container["volumeMounts"]].count("rankwire-hook") == 1
    assert {"RANKWIRE_HOOK_PYTORCH", "RANKWIRE_HOOK_JAX"} <= get_env(container).keys()


def test_hook_volume_depends_on_no_other_object():
    volumes = admit_workload_pod("python t.py", plugins="xgboost")["spec"]["volumes"]
    assert [volume.keys() for volume in volumes] == [{"name", "downwardAPI"}]


def test_only_main_container_is_hooked():
    containers = [{"name": "istio-proxy", "command": ["envoy"]}, {"name": "main", "command": ["python", "t.py"]}]
    sidecar, main = admit_workload_pod(pod={"containers": containers})["spec"]["containers"]
    assert sidecar["command"] == ["envoy"]
    assert "RANKWIRE_HOOK_PYTORCH" not in get_env(sidecar)
    assert HOOK_PATH in main["command"]


@pytest.mark.parametrize(
    ("plugins", "size"),
    [
        ("pytorch", 1),
        ("jax", 1),
        ("tensorflow", 2),
        ("{pytorch: [--world-check=false, --launcher=none]}", 2),
        ("{jax: [--world-check=false]}", 2),
        ("{xgboost: [--world-check=false]}", 2),
    ],
)
def test_pod_is_not_hooked_when_hook_has_nothing_to_do(plugins, size):
    pod = admit_workload_pod("python t.py", size, index=0, plugins=plugins)
    assert pod["spec"]["containers"][0]["command"] == ["python", "t.py"]
    assert "files.rankwire.io/hook" not in pod["metadata"]["annotations"]


@pytest.mark.parametrize("plugin", ["pytorch", "jax", "xgboost"])
def test_container_without_command_warns_unless_check_is_off(plugin):
    [warning] = validate_workload(build_job(spec=FAILURE_POLICY, plugins=plugin))
    assert "container 'main' has no command, so the job runs without the check" in warning
    assert validate_workload(build_job(spec=FAILURE_POLICY, plugins=f"{plugin}: --world-check=false")) == []


@pytest.mark.parametrize(
    ("grace_period", "user_env", "expected"),
    [(30, {}, None), (300, {}, "300"), (300, {"TORCH_ELASTIC_SHUTDOWN_TIMEOUT": "9"}, "9")],
)
def test_torchrun_shutdown_timeout_covers_grace_period(grace_period, user_env, expected):
    container = admit_container(build_env(**user_env), pod={"terminationGracePeriodSeconds": grace_period})
    assert get_env(container).get("TORCH_ELASTIC_SHUTDOWN_TIMEOUT") == expected
