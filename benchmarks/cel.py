"""The same mutation as a MutatingAdmissionPolicy, written for one scenario.

CEL cannot read a pod's owner and has no range, so it is given the job's sizes and indexes as literals.
"""

import json

from benchmarks.inputs import HOOK

_PATH = "/apis/admissionregistration.k8s.io/v1beta1/mutatingadmission"
_ANNOTATIONS = "object.metadata.annotations"


def _build_peers_expression(task, size):
    address = f"""'"' + variables.job + '-{task}-' + string(i) + '.' + variables.job + ':2222"'"""
    return f"""'"{task}":[' + {list(range(size))}.map(i, {address}).join(',') + ']'"""


def _parse_task_sizes(annotations):
    return {task: int(size) for task, size in (pair.split("=") for pair in annotations["tasks"].split(","))}


def _build_env_expressions(annotations):
    sizes = _parse_task_sizes(annotations)
    if annotations["plugins"] == "tensorflow":
        cluster = " + ',' + ".join(_build_peers_expression(task, size) for task, size in sizes.items())
        task = """'},"task":{"type":"worker","index":' + variables.index + '}}'"""
        return {"TF_CONFIG": f"""'{{"cluster":{{' + {cluster} + {task}"""}
    return {
        **dict.fromkeys(("MASTER_ADDR", "PET_MASTER_ADDR"), "variables.job + '-master-0.' + variables.job"),
        **dict.fromkeys(("MASTER_PORT", "PET_MASTER_PORT"), "'23456'"),
        **dict.fromkeys(
            ("WORLD_SIZE", "PET_NNODES", "NNODES", "PL_TRAINER_NUM_NODES", "LT_NUM_NODES"), f"'{sum(sizes.values())}'"
        ),
        **dict.fromkeys(("RANK", "NODE_RANK", "PET_NODE_RANK"), f"string({sizes['master']} + int(variables.index))"),
        **dict.fromkeys(("PET_NPROC_PER_NODE", "NPROC_PER_NODE"), "'4'"),
    }


def _format_literal(value):
    """Format `value` for CEL, whose list and map literals must have values of one type."""
    match value:
        case dict():
            return "{" + ", ".join(f"'{key}': dyn({_format_literal(item)})" for key, item in value.items()) + "}"
        case list():
            return "[" + ", ".join(map(_format_literal, value)) + "]"
        case _:
            return json.dumps(value)


def _build_hook_additions(scenario):
    if scenario.annotations["plugins"] != "pytorch":
        return []
    pod_count = sum(_parse_task_sizes(scenario.annotations).values())
    settings = f"pod_count={pod_count},process_count=4,can_have_devices=1"
    values = {
        "/metadata/annotations/files.rankwire.io~1hook": HOOK["source"],
        "/spec/volumes/-": HOOK["volume"],
        "/spec/containers/0/volumeMounts/-": HOOK["mount"],
        "/spec/containers/0/command": HOOK["wrapper"] + scenario.pod["containers"][0]["command"],
        "/spec/containers/0/env/0": {"name": "RANKWIRE_HOOK_PYTORCH", "value": settings},
    }
    return [(path, _format_literal(value)) for path, value in values.items()]


def install_policy(api, scenario, selector):
    env = _build_env_expressions(scenario.annotations)
    variables = {
        "index": f"{_ANNOTATIONS}['batch.kubernetes.io/job-completion-index']",
        "job": "object.metadata.ownerReferences[0].name.replace('-worker', '')",
        **env,
    }
    labels = {"job": "variables.job", "task": "'worker'", "index": "variables.index", "subdomain": "variables.job"}
    additions = [("/spec/subdomain", "variables.job"), *_build_hook_additions(scenario)]
    additions += [(f"/metadata/labels/rankwire.io~1{key}", value) for key, value in labels.items()]
    additions += [
        (f"/spec/containers/{index}/env/0", f"{{'name': '{name}', 'value': variables.{name}}}")
        for index in range(len(scenario.pod["containers"]))
        for name in reversed(env)
    ]
    patch = ", ".join(f"JSONPatch{{op: 'add', path: '{path}', value: {value}}}" for path, value in additions)
    rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    policy = {
        "matchConstraints": {"namespaceSelector": selector, "resourceRules": [rule]},
        "matchConditions": [
            {"name": "opted-in", "expression": f"{_ANNOTATIONS}.exists(k, k.startsWith('rankwire.io/'))"}
        ],
        "reinvocationPolicy": "Never",
        "variables": [{"name": name, "expression": text} for name, text in variables.items()],
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": f"[{patch}]"}}],
    }
    for plural, spec in (("policies", policy), ("policybindings", {"policyName": api.namespace})):
        api.call("POST", _PATH + plural, {"metadata": {"name": api.namespace}, "spec": spec})
