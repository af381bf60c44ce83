"""Workload manifest builders. The parameters of `build_manifest` are the keys of an object in `tests/cases/`."""

from tests.support.api import API_VERSIONS

VOLCANO = "batch.volcano.sh/v1alpha1"


def build_annotations(**annotations):
    return {f"rankwire.io/{key.replace('_', '-')}": value for key, value in annotations.items()}


def build_template(annotations=None, labels=None, pod=None):
    spec = {"containers": [{"name": "main"}], **(pod or {})}
    for key in spec.keys() & {"containers", "initContainers"}:
        spec[key] = [{"image": "train", **container} for container in spec[key]]
    return {"metadata": {"annotations": dict(annotations or {}), "labels": dict(labels or {})}, "spec": spec}


def build_manifest(kind, name, size=1, annotations=None, labels=None, pod=None, spec=None):
    template = build_template(annotations, {"app": name, **(labels or {})}, pod)
    replicated_spec = {"replicas": size, "selector": {"matchLabels": {"app": name}}, "template": template}
    job = {
        "completionMode": "Indexed",
        "completions": size,
        "parallelism": size,
        "podReplacementPolicy": "Failed",
        "template": {**template, "spec": {"restartPolicy": "Never", **template["spec"]}},
    }
    default_spec = {
        "Pod": template["spec"],
        "Job": job,
        "CronJob": {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job}},
        "StatefulSet": {"podManagementPolicy": "Parallel", **replicated_spec},
        "Deployment": replicated_spec,
        "LeaderWorkerSet": {"leaderWorkerTemplate": {"size": size, "workerTemplate": template}},
    }.get(kind, {})
    return {
        "apiVersion": VOLCANO if kind == "VolcanoJob" else API_VERSIONS[kind],
        "kind": "Job" if kind == "VolcanoJob" else kind,
        "metadata": {"name": name, **(template["metadata"] if kind == "Pod" else {})},
        "spec": {**default_spec, **(spec or {})},
    }


def build_job(name="train", size=2, pod=None, spec=None, **annotations):
    pod_annotations = build_annotations(**annotations or {"plugins": "pytorch"})
    return build_manifest("Job", name, size, annotations=pod_annotations, pod=pod, spec=spec)


def build_bare_pod(name, pod=None, **annotations):
    return build_manifest("Pod", name, annotations=build_annotations(**annotations), pod=pod)


def build_jobset(name, **tasks):
    """Build a JobSet. `tasks` maps each replicated job's name to (replica count, Job manifest)."""
    jobs = [
        {"name": task, "replicas": replicas, "template": {"spec": job["spec"]}}
        for task, (replicas, job) in tasks.items()
    ]
    return build_manifest("JobSet", name, spec={"replicatedJobs": jobs})


def build_volcano_job(name, **tasks):
    """Build a Volcano Job. `tasks` maps each task's name to (replica count, pod template)."""
    task_specs = [
        {"name": task, "replicas": replicas, "template": template} for task, (replicas, template) in tasks.items()
    ]
    return build_manifest("VolcanoJob", name, spec={"tasks": task_specs})


def set_owner(child, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    child["metadata"]["ownerReferences"] = [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]
    return child


def build_rolling_resize(replicas):
    """Build a patch that scales a StatefulSet to `replicas` and starts a rollout, which stops at an unready pod."""
    return {"spec": {"replicas": replicas, "template": {"metadata": {"labels": {"size": str(replicas)}}}}}
