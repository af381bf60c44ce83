"""Manifests that run in the test cluster: the files in examples/, and the image and Python environment of a pod."""

from pathlib import Path

from tests.e2e.cluster import get_setting
from tests.support.api import load_manifests
from tests.support.manifests import build_job

# The image that examples/Dockerfile builds for each environment of `.ci/cluster`. The default has Open MPI too.
_IMAGE_BY_ENVIRONMENT = frozendict(
    {
        "frameworks": "rankwire-examples:local",
        "tensorflow-ray": "rankwire-examples:tensorflow-ray",
        "paddle": "rankwire-examples:paddle",
    }
)
_ENVIRONMENT_BY_IMAGE = frozendict({image: environment for environment, image in _IMAGE_BY_ENVIRONMENT.items()})
MPI_ROOT_ENV = frozendict(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")


def get_examples_image(environment="frameworks"):
    default_image = _IMAGE_BY_ENVIRONMENT.get(environment, _IMAGE_BY_ENVIRONMENT["frameworks"])
    return get_setting("EXAMPLES_IMAGE", required=False) or default_image


def configure_pod_spec(spec, environment="frameworks"):
    """Set the image of each container in `spec` to the one for `environment`, and return `spec`.

    If RANKWIRE_E2E_ENVIRONMENTS is set, mount `environment` from that directory, which avoids a large image.
    """
    environments_directory = get_setting("ENVIRONMENTS", required=False)
    spec["terminationGracePeriodSeconds"] = 2
    for container in spec["containers"]:
        container["image"] = get_examples_image(environment)
        if environments_directory:
            _mount_environment(spec, container, Path(environments_directory, environment))
    return spec


def _mount_environment(spec, container, prefix):
    """Mount the environment at `prefix` and its base interpreter in `container`, and prepend it to PATH."""
    directories = {prefix, (prefix / "bin/python").resolve().parents[1]}
    search_path = f"{prefix}/bin:/usr/local/bin:/usr/sbin:/usr/bin:/bin"
    container["env"] = [*container.get("env", []), {"name": "PATH", "value": search_path}]
    for index, directory in enumerate(sorted(map(str, directories))):
        spec.setdefault("volumes", []).append({"name": f"host-{index}", "hostPath": {"path": directory}})
        mount = {"name": f"host-{index}", "mountPath": directory, "readOnly": True}
        container.setdefault("volumeMounts", []).append(mount)


def load_example(name, environment=None, **pod_fields):
    """Return the objects of examples/`name`.yaml by name, with the ConfigMap under the key "code".

    `environment` defaults to the one that corresponds to the example's image. `pod_fields` update each pod spec.
    """
    objects = {}
    for manifest in load_manifests(f"examples/{name}.yaml"):
        objects["code" if manifest["kind"] == "ConfigMap" else manifest["metadata"]["name"]] = manifest
        if manifest["kind"] == "Job":
            default_environment = _ENVIRONMENT_BY_IMAGE[get_main_container(manifest)["image"]]
            configure_pod_spec(get_pod_spec(manifest), environment or default_environment).update(pod_fields)
    return objects


def get_pod_spec(workload):
    return workload["spec"]["template"]["spec"]


def get_pod_annotations(workload):
    return workload["spec"]["template"]["metadata"]["annotations"]


def get_main_container(workload):
    return get_pod_spec(workload)["containers"][0]


def build_env(variables):
    return [{"name": name, "value": value} for name, value in variables.items()]


def set_env_value(container, name, value):
    """Set the existing variable `name` of `container` to `value`, and return its previous value."""
    [entry] = (entry for entry in container["env"] if entry["name"] == name)
    previous_value = entry["value"]
    entry["value"] = value
    return previous_value


def mount_shared_directory(spec, directory):
    """Mount `directory`, which all nodes of the test cluster share, at /shared in the pod `spec`. Return `spec`."""
    spec.setdefault("volumes", []).append({"name": "shared", "hostPath": {"path": str(directory)}})
    spec["containers"][0].setdefault("volumeMounts", []).append({"name": "shared", "mountPath": "/shared"})
    return spec


def build_supervised_shell_job(script, size=2, *, flags="", spec=None):
    """Build the Job "train", whose `size` pods run the shell `script` under `restart` with `flags`."""
    pod = configure_pod_spec({"containers": [{"name": "main", "command": ["sh", "-c", script]}]})
    return build_job("train", size, pod, spec, plugins=f"{{pytorch: [], restart: [{flags}]}}")
