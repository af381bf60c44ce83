"""The API server's most frequently violated rules for pod templates, for commands that run without a cluster."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from rankwire.kube.decode import decode_as, get_nested_map
from rankwire.kube.names import is_dns_label
from rankwire.kube.pod import Container, Json, PodSpec
from rankwire.kube.quantity import parse_quantity
from rankwire.refusal import Refusal, quote

_MAX_PORT = 65535
_is_label_value = re.compile(r"(?:[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?)?", re.ASCII).fullmatch
_is_port_name = re.compile(r"(?=.*[a-z])(?=.{1,15}\Z)[a-z0-9]+(?:-[a-z0-9]+)*").fullmatch
_DNS_LABEL_RULE = "use at most 63 lowercase letters, digits and inner hyphens"
_POD_FIELDS = frozenset(
    (
        *("activeDeadlineSeconds", "affinity", "automountServiceAccountToken", "containers", "dnsConfig", "dnsPolicy"),
        *("enableServiceLinks", "ephemeralContainers", "evictionResponders", "hostAliases", "hostIPC", "hostNetwork"),
        *("hostPID", "hostUsers", "hostname", "hostnameOverride", "imagePullSecrets", "initContainers", "nodeName"),
        *("nodeSelector", "os", "overhead", "preemptionPolicy", "priority", "priorityClassName", "readinessGates"),
        *("resourceClaims", "resources", "restartPolicy", "runtimeClassName", "schedulerName", "schedulingGates"),
        *("schedulingGroup", "securityContext", "serviceAccount", "serviceAccountName", "setHostnameAsFQDN"),
        *("shareProcessNamespace", "subdomain", "terminationGracePeriodSeconds", "tolerations"),
        *("topologySpreadConstraints", "volumes"),
    )
)
_CONTAINER_FIELDS = frozenset(
    (
        *("args", "command", "env", "envFrom", "image", "imagePullPolicy", "lifecycle", "livenessProbe", "name"),
        *("ports", "readinessProbe", "resizePolicy", "resources", "restartPolicy", "restartPolicyRules"),
        *("securityContext", "startupProbe", "stdin", "stdinOnce", "terminationMessagePath"),
        *("terminationMessagePolicy", "tty", "volumeDevices", "volumeMounts", "workingDir"),
    )
)


def find_api_errors(manifest: Json) -> list[str]:
    """Return the reasons for which the API server would reject the workload `manifest`, or its pods."""
    nodes = list(_iter_maps({key: value for key, value in manifest.items() if key != "status"}, ""))
    # A controller adds a volume for each claim template.
    claim_names = {
        str(get_nested_map(node, "metadata").get("name"))
        for path, node in nodes
        if re.search(r"(?:volumeClaimTemplates|volumeClaimPolicies\[\d+\]\.templates)\[\d+\]$", path)
    }
    # These are validated only as pods, after admission and Volcano's plugins have added their volumes.
    is_validated_as_pod = manifest.get("kind") == "Pod" or "volcano.sh/" in str(manifest.get("apiVersion"))
    job_name = get_nested_map(manifest, "metadata").get("name")
    added_prefixes = ("rankwire-", f"{job_name}-") if is_validated_as_pod else ()
    errors: list[str] = []
    for path, node in nodes:
        spec = node.get("spec")
        if not isinstance(spec, dict):
            continue
        messages: list[str] = []
        try:
            messages += _check_labels(get_nested_map(node, "metadata", "labels"))
            if "containers" in spec:
                messages += _check_pod_spec(spec, claim_names=claim_names, added_prefixes=added_prefixes)
            elif "completionMode" in spec:
                messages += _check_job_spec(spec)
        except Refusal as refusal:
            messages.append(str(refusal))
        errors += [f"the API server would reject {path.lstrip('.') or 'the object'}: {text}" for text in messages]
    return errors


def _iter_maps(node: object, path: str) -> Iterator[tuple[str, Json]]:
    """Yield the path and value of each map under `node`, except those inside a container."""
    if isinstance(node, list):
        for index, item in enumerate(node):
            yield from _iter_maps(item, f"{path}[{index}]")
    elif isinstance(node, dict) and "containers" not in node:
        yield path, node
        for key, value in node.items():
            yield from _iter_maps(value, f"{path}.{key}")


def _check_labels(labels: Json) -> Iterator[str]:
    for key, value in labels.items():
        if not isinstance(value, str) or not _is_label_value(value):
            yield (
                f"the label {quote(key)} has the value {quote(value)}; "
                "use a string of at most 63 letters, digits and inner `-`, `_` or `.`"
            )


def _check_job_spec(spec: Json) -> Iterator[str]:
    restart_policy = get_nested_map(spec, "template", "spec").get("restartPolicy", "Always")
    if restart_policy != "Never" and spec.get("podFailurePolicy"):
        yield f"podFailurePolicy is set with restartPolicy {quote(restart_policy)}; set restartPolicy: Never"


def _check_unique(description: str, values: Iterable[object]) -> Iterator[str]:
    for value, count in Counter(map(str, values)).items():
        if count > 1:
            yield f"{description} {quote(value)} occurs {count} times; change or remove the duplicates"


def _check_field_names(description: str, fields: Json, known_names: frozenset[str]) -> Iterator[str]:
    """Report misspelled and misplaced `fields`. Any other unknown field may be from a newer Kubernetes."""
    for name in sorted(fields.keys() - known_names):
        if name in _POD_FIELDS | _CONTAINER_FIELDS:
            yield f"{description} has no field {name}; check the indentation"
        elif matches := difflib.get_close_matches(name[:100], known_names, n=1, cutoff=0.85):
            yield f"{description} has no field {quote(name)}; use {matches[0]}"


def _check_pod_spec(spec: Json, *, claim_names: Collection[object], added_prefixes: tuple[str, ...]) -> Iterator[str]:
    pod_spec = decode_as(spec, PodSpec)
    containers = [*(pod_spec.init_containers or ()), *(pod_spec.containers or ())]
    volume_names = [volume.name for volume in pod_spec.volumes or ()]
    yield from _check_field_names("the pod's spec", spec, _POD_FIELDS)
    for fields in (*(spec.get("initContainers") or ()), *(spec["containers"] or ())):
        yield from _check_field_names(f"container {quote(fields['name'])}", fields, _CONTAINER_FIELDS)
    yield from _check_unique("the container name", (container.name for container in containers))
    yield from _check_unique("the volume name", volume_names)
    for volume in spec.get("volumes") or ():
        if not is_dns_label(volume["name"]):
            yield f"the volume name {quote(volume['name'])} is invalid; {_DNS_LABEL_RULE}"
        if len(volume) > 2:
            yield f"volume {quote(volume['name'])} has {len(volume) - 1} fields besides its name; keep one source"
    for container in containers:
        messages = [*_check_container(container), *_check_resources(container)]
        for mount in container.volume_mounts or ():
            if mount.name not in (*volume_names, *claim_names) and not mount.name.startswith(added_prefixes):
                messages.append(
                    f"volumeMounts names {quote(mount.name)}, which is not in volumes; "
                    "add the volume, or remove the mount"
                )
        yield from (f"container {quote(container.name)}: {message}" for message in messages)


def _check_container(container: Container) -> Iterator[str]:
    if not is_dns_label(container.name):
        yield f"the name is invalid; {_DNS_LABEL_RULE}"
    if not container.image:
        yield "image is empty; set image"
    if container.image_pull_policy not in ("", "Always", "IfNotPresent", "Never"):
        yield f"imagePullPolicy is {quote(container.image_pull_policy)}; use Always, IfNotPresent or Never"
    for entry in container.env or ():
        if entry.value and entry.value_from:
            yield f"env {quote(entry.name)} has both value and valueFrom; remove one"
    yield from _check_unique("the mountPath", (mount.mount_path for mount in container.volume_mounts or ()))
    yield from _check_unique("the port name", (port.name for port in container.ports or () if port.name))
    for port in container.ports or ():
        if not 1 <= port.container_port <= _MAX_PORT:
            yield f"containerPort is {port.container_port}; use a number from 1 to {_MAX_PORT}"
        if port.name and not _is_port_name(port.name):
            yield f"the port name {quote(port.name)} is invalid; use at most 15 lowercase letters, digits and hyphens"


def _check_resources(container: Container) -> Iterator[str]:
    if container.resources is None:
        return
    limits = container.resources.limits or {}
    requests = container.resources.requests or {}
    for name in dict.fromkeys([*limits, *requests]):
        # A missing request defaults to the limit.
        request_text = requests.get(name, limits.get(name))
        limit_text = limits.get(name, request_text)
        request = parse_quantity(request_text, f"resources.requests[{quote(name)}]")
        limit = parse_quantity(limit_text, f"resources.limits[{quote(name)}]")
        is_extended = "/" in name and "kubernetes.io/" not in name
        if "/" not in name and name not in ("cpu", "memory", "ephemeral-storage") and not name.startswith("hugepages-"):
            yield f"the resource {quote(name)} is unknown; use cpu, memory, ephemeral-storage or DOMAIN/NAME"
        elif is_extended and (name not in limits or request != limit or limit != int(limit)):
            yield f"the resource {quote(name)} needs a whole number as its limit; set the same limit and request"
        elif request > limit:
            yield f"the request for {quote(name)}, {request_text}, exceeds the limit, {limit_text}; raise the limit"
