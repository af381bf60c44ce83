"""Builds the `ray start` and `ray job submit` commands that KubeRay generates for a RayJob."""

import json
import math
import re
import shlex
from collections.abc import Mapping

import yaml

from rankwire.convert.commands import format_command
from rankwire.convert.job import Task, TrainingJob
from rankwire.convert.sources.fields import FieldReader
from rankwire.convert.templates import get_containers, parse_template
from rankwire.kube.decode import get_nested_map
from rankwire.kube.pod import Json
from rankwire.kube.quantity import parse_quantity
from rankwire.plugins.config import escape_variable_references
from rankwire.refusal import Refusal, format_names, quote

_SHELL = ("/bin/bash", "-c")
_START_COMMAND_VARIABLE = "KUBERAY_GEN_RAY_START_CMD"
_OVERWRITE_ANNOTATION = "ray.io/overwrite-container-cmd"
# Boolean options of `ray start` that take a value. The others are switches.
_VALUED_BOOLEANS = ("log-color", "include-dashboard", "include-log-monitor")
_GPU_PATTERN = re.compile(r"gpu$|nvidia\.com/mig-\d+g\.\d+gb$")
_ACCELERATOR_NAMES = frozendict({"aws.amazon.com/neuroncore": "neuron_cores", "google.com/tpu": "TPU"})
# The cluster runs in the background. The hook blocks `ray.init()` until all nodes have joined.
_HEAD_SCRIPT = """\
trap 'exit 143' TERM
({start_command}) &
until python -c 'import sys, urllib.request as http; [*map(http.build_opener(http.ProxyHandler({{}})).open, \
sys.argv[1:])]' \\
  http://127.0.0.1:{dashboard_port}/api/gcs_healthz http://127.0.0.1:{agent_port}/api/local_raylet_healthz 2>/dev/null
do
  kill -0 $! 2>/dev/null || exit 1
  [ $SECONDS -lt 1800 ] || {{ echo "Ray's dashboard did not start within 1800 s"; exit 1; }}
  sleep 1
done
set -e
(
python -c 'import ray; ray.init()'  # waits for the workers
PYTHONUNBUFFERED=1 ray job submit --address=http://127.0.0.1:{dashboard_port} {submit_command}
) &
wait $!
"""


def _find_resource_option(resource_name: str) -> str | None:
    """Return the option of `ray start` for `resource_name`, or None for a custom resource."""
    name = resource_name.lower()
    return "num-gpus" if _GPU_PATTERN.search(name) else {"cpu": "num-cpus", "memory": "memory"}.get(name)


def parse_start_parameters(group: FieldReader, task: Task) -> dict[str, str]:
    """Return the options of `ray start` for `group`, with the defaults from the Ray container's resources."""
    parameters = {key: str(value) for key, value in (group.read_field("rayStartParams", Json) or {}).items()}
    custom_resources = {}
    for name, value in (group.read_field("resources", Json) or {}).items():
        quantity = parse_quantity(value, f"{group.path}.resources.{format_names([name])}")
        if option := _find_resource_option(name):
            parameters[option] = str(math.ceil(quantity))
        else:
            custom_resources[name] = float(quantity)
    if labels := group.read_field("labels", dict[str, str]):
        parameters["labels"] = ",".join(f"{key}={value}" for key, value in sorted(labels.items()))
        task.template["metadata"]["labels"] |= labels
    resources = get_nested_map(task.configured_containers[0], "resources")
    limits = {"cpu": get_nested_map(resources, "requests").get("cpu", 0), **get_nested_map(resources, "limits")}
    for name, value in sorted(limits.items()):
        quantity = parse_quantity(value, f"{group.path}.template: the limit of {format_names([name])}")
        if quantity and (option := _find_resource_option(name)):
            parameters.setdefault(option, str(math.ceil(quantity)))
        elif quantity and name in _ACCELERATOR_NAMES:
            custom_resources = custom_resources or _parse_custom_resources(parameters, group.path)
            custom_resources.setdefault(_ACCELERATOR_NAMES[name], float(quantity))
    if custom_resources:
        parameters["resources"] = shlex.quote(json.dumps(custom_resources, separators=(",", ":")))
    return {"metrics-export-port": "8080", "dashboard-agent-listen-port": "52365", **parameters, "block": "true"}


def _parse_custom_resources(parameters: Mapping[str, str], field_path: str) -> dict[str, float]:
    try:
        return dict(json.loads("".join(shlex.split(parameters.get("resources", "{}")))))
    except ValueError, TypeError:
        raise Refusal(
            f"{field_path}.rayStartParams.resources is not a JSON object in shell quotes; write '{{\"NAME\": 1}}'"
        ) from None


def build_start_command(parameters: Mapping[str, str]) -> str:
    """Build `ray start` with `parameters`. As under KubeRay, the values are shell text."""
    words = ["ray start"]
    for option, value in parameters.items():
        if value.lower() not in ("true", "false") or option in _VALUED_BOOLEANS:
            words.append(f"--{option}={value}")
        elif value.lower() == "true":
            words.append(f"--{option}")
    return " ".join(words)


def set_start_command(task: Task, start_command: str) -> None:
    """Run `start_command` after the Ray container's own command, unless that command starts Ray itself."""
    container = task.configured_containers[0]
    user_command = format_command(container)
    annotation = get_nested_map(task.template, "metadata", "annotations").get(_OVERWRITE_ANNOTATION, "")
    if annotation.lower() == "true" or "ray start" in user_command:
        task.preserve_env(**{_START_COMMAND_VARIABLE: start_command})
        return
    script = f"ulimit -n ${{RAY_START_ULIMIT_OPEN_FILES:-65536}}; {start_command}"
    container["command"] = list(_SHELL)
    container["args"] = [f"{user_command} && {script}" if user_command else script]


def set_head_command(job: TrainingJob, head: Task, *, parameters: Mapping[str, str], submit_command: str) -> None:
    """Extend the command of `head`, so that it waits for the workers and then runs `submit_command`."""
    container = head.configured_containers[0]
    command = container.get("command", [])
    arguments = container.get("args", [])
    if not command:
        job.problems.append(
            "the head's Ray container starts Ray from the image's entrypoint, so the job cannot be submitted after "
            "it; set the container's command"
        )
    is_script = tuple(command) == _SHELL and len(arguments) == 1
    script = _HEAD_SCRIPT.format(
        start_command=f"\n{arguments[0].strip()}\n" if is_script else shlex.join([*command, *arguments]),
        dashboard_port=parameters.get("dashboard-port", "8265"),
        agent_port=parameters["dashboard-agent-listen-port"],
        submit_command=submit_command,
    )
    container["command"] = list(_SHELL)
    container["args"] = [script]


def parse_submit_command(job: TrainingJob, spec: FieldReader, head: Task) -> str:
    """Return the arguments of `ray job submit` for `spec`, as shell text."""
    mode = spec.read_field("submissionMode", str) or "K8sJobMode"
    entrypoint = (spec.read_field("entrypoint", str) or "").strip()
    if mode == "InteractiveMode" or not entrypoint:
        raise Refusal(
            f"spec.submissionMode is {quote(mode)} and spec.entrypoint is {quote(entrypoint)}, so a user or a custom "
            "submitter submits the job, which the head pod must now do; set spec.entrypoint, and use K8sJobMode"
        )
    runtime_env = _parse_runtime_env(spec)
    _check_submitter(job, spec, head, entrypoint=entrypoint, runtime_env=runtime_env)
    metadata = spec.read_field("metadata", Json)
    options = {
        "runtime-env-json": runtime_env and json.dumps(runtime_env, default=str),
        "metadata-json": metadata and json.dumps(metadata),
        "submission-id": spec.read_field("jobId", str),
        "entrypoint-num-cpus": spec.read_field("entrypointNumCpus", float),
        "entrypoint-num-gpus": spec.read_field("entrypointNumGpus", float),
        "entrypoint-resources": spec.read_field("entrypointResources", str),
    }
    words = [f"--{option}={shlex.quote(str(value))}" for option, value in options.items() if value]
    if mode == "HTTPMode":  # the other modes append the entrypoint to the submitter's script
        entrypoint = escape_variable_references(shlex.join(["sh", "-c", entrypoint]))
    return " ".join([*map(escape_variable_references, words), "--", entrypoint])


def _parse_runtime_env(spec: FieldReader) -> Json:
    if spec.read_field("runtimeEnv", str):
        raise Refusal("spec.runtimeEnv was removed in KubeRay 1.1; decode its base64 value into spec.runtimeEnvYAML")
    text = spec.read_field("runtimeEnvYAML", str) or ""
    try:
        has_alias = any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text))
        runtime_env = None if has_alias else yaml.safe_load(text) or {}
        json.dumps(runtime_env, default=str)
    except yaml.YAMLError, ValueError, TypeError, RecursionError:
        runtime_env = None
    if not isinstance(runtime_env, dict):
        raise Refusal("spec.runtimeEnvYAML is not a YAML map without aliases; write `key: value` pairs")
    return runtime_env


def _check_submitter(job: TrainingJob, spec: FieldReader, head: Task, *, entrypoint: str, runtime_env: Json) -> None:
    """Report the parts of `spec.submitterPodTemplate` that affect the submission, which now runs in `head`."""
    template = spec.read_field("submitterPodTemplate", Json)
    if template is None:
        return
    submitter = get_containers(parse_template(template, "spec.submitterPodTemplate"))[0]
    head_container = head.configured_containers[0]
    keys = [key for key in ("command", "args") if submitter.get(key)]
    if "$" in entrypoint + json.dumps(runtime_env, default=str):
        keys += [key for key in ("env", "envFrom") if submitter.get(key) not in (None, head_container.get(key))]
    if any("://" not in str(runtime_env[key]) for key in ("working_dir", "py_modules") if key in runtime_env):
        file_keys = ("image", "workingDir", "volumeMounts")
        keys += [key for key in file_keys if submitter.get(key) not in (None, head_container.get(key))]
    if keys:
        job.problems.append(
            f"the submission depends on {format_names(keys)} in spec.submitterPodTemplate, but now runs in the head "
            "pod; move them to spec.entrypoint or the head's template, and remove submitterPodTemplate"
        )
    else:
        job.notes.append("spec.submitterPodTemplate is dropped: the head pod now submits the job")
