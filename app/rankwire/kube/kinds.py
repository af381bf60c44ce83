"""Kubernetes kinds and their API paths. Workload kinds are defined in their adapters."""

from typing import NamedTuple

from rankwire.kube.names import MAX_LABEL_LENGTH, is_dns_label, is_object_name
from rankwire.refusal import Refusal, quote


class Kind(NamedTuple):
    """A Kubernetes kind, at the API version that rankwire uses."""

    api_version: str
    name: str
    plural: str

    def build_path(self, namespace: str | None = None, name: str | None = None) -> str:
        """Build the API path of a collection or, with `name`, of one object.

        Every API path is built here, so `namespace` and `name` are always validated before a request.
        """
        path = f"/apis/{self.api_version}" if "/" in self.api_version else f"/api/{self.api_version}"
        if namespace is not None:
            if not is_dns_label(namespace):
                raise Refusal(
                    f"{quote(namespace)} is not a valid namespace; "
                    f"use at most {MAX_LABEL_LENGTH} lower-case letters, digits and '-'"
                )
            path += f"/namespaces/{namespace}"
        path += f"/{self.plural}"
        if name is not None:
            if not is_object_name(name):
                raise Refusal(
                    f"{quote(name)} is not a valid {self.name} name; "
                    "use at most 253 lower-case letters, digits, '-' and '.'"
                )
            path += f"/{name}"
        return path


POD = Kind("v1", "Pod", "pods")
SERVICE = Kind("v1", "Service", "services")
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
SECRET = Kind("v1", "Secret", "secrets")
EVENT = Kind("v1", "Event", "events")
ENDPOINT_SLICE = Kind("discovery.k8s.io/v1", "EndpointSlice", "endpointslices")
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")
NETWORK_POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
MUTATING_WEBHOOKS = Kind(
    "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"
)
VALIDATING_WEBHOOKS = Kind(
    "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"
)

KUBEFLOW_GROUP = "kubeflow.org"


def get_api_group(api_version: str) -> str:
    """Return the API group of `api_version`, which is empty for the core kinds."""
    return api_version.rpartition("/")[0]
