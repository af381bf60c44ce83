"""KubeRay's RayJob. tests/e2e runs the result."""

import pytest

from tests.convert.helpers import TARGETS, Conversion, build_template, get_refusal, load_sample


def build_ray_job(*, cluster=(), worker=(), **spec):
    [job] = load_sample("ray.yaml")
    job["spec"] |= spec
    job["spec"]["rayClusterSpec"] |= dict(cluster)
    job["spec"]["rayClusterSpec"]["workerGroupSpecs"][0] |= dict(worker)
    return job


def get_script(result, task):
    return result.get_container(task)["args"][0]


@pytest.mark.parametrize("to", TARGETS)
def test_worker_groups_become_tasks_that_end_with_head(to):
    result = Conversion(build_ray_job(), to=to)
    assert result.get_job_spec("gpu-group")["completions"] == 4
    assert result.get_plugins("head") == {"ray": ["--port=6380", "--worker=gpu-group"]}
    assert result.get_annotation("gpu-group", "rankwire.io/ends-with") == "head"
    assert "task spare has 0 replicas" in result.stderr


def test_head_has_source_retries_and_workers_have_no_limit():
    result = Conversion(build_ray_job())
    assert result.get_job_spec("head")["backoffLimit"] == 2
    assert result.get_pod_spec("head")["restartPolicy"] == "Never"
    assert result.get_job_spec("gpu-group")["backoffLimit"] == 2**31 - 1


def test_start_command_has_parameters_and_container_resources():
    result = Conversion(build_ray_job())
    worker_script = get_script(result, "gpu-group")
    assert worker_script.startswith("pip install torch && ulimit")
    assert worker_script.endswith("--disable-usage-stats --num-cpus=2 --num-gpus=4 --block")
    assert "--num-cpus=0 --port=6380 --memory=1073741824" in get_script(result, "head")


def test_own_start_command_is_preserved():
    template = build_template("sh", "-c", "ray start --address=$RAY_IP:6380 --block")
    result = Conversion(build_ray_job(worker={"template": template}))
    assert result.get_container("gpu-group")["command"] == template["spec"]["containers"][0]["command"]
    assert result.get_env("gpu-group")["RAY_IP"] == "tune-head-svc"


def test_runtime_env_is_escaped_for_shell_and_kubelet():
    expected = """--runtime-env-json='{"env_vars": {"GREETING": "it'"'"'s $$(HOME)"}}' -- python tune.py --trials 8\n"""
    assert expected in get_script(Conversion(build_ray_job()), "head")


def test_http_mode_submits_entrypoint_as_one_shell_command():
    result = Conversion(build_ray_job(submissionMode="HTTPMode", entrypoint="prepare && train"))
    assert "-- sh -c 'prepare && train'\n" in get_script(result, "head")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"clusterSelector": {"ray.io/cluster": "big"}}, "the existing cluster big"),
        ({"submissionMode": "InteractiveMode"}, "set spec.entrypoint"),
        ({"runtimeEnvYAML": "- a"}, "not a YAML map"),
        ({"submitterPodTemplate": build_template("submit")}, "depends on command in spec.submitterPodTemplate"),
        ({"cluster": {"enableInTreeAutoscaling": True}, "worker": {"replicas": 1}}, "grow from 1 replicas"),
        ({"cluster": {"tlsOptions": {"enabled": True}}}, "tlsOptions is set"),
        ({"worker": {"template": build_template("echo", "$RAY_CLUSTER_NAME")}}, "references RAY_CLUSTER_NAME"),
    ],
)
def test_job_that_depends_on_kuberay_is_refused(fields, message):
    assert message in get_refusal(build_ray_job(**fields))
