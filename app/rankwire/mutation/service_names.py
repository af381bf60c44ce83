"""The rule for Service names that depends on the cluster's version."""

from rankwire.kube.version import RELAXED_SERVICE_NAMES_VERSION, KubeVersion
from rankwire.mutation.plan import Plan
from rankwire.refusal import Refusal, quote


def validate_service_names(plan: Plan, kube_version: KubeVersion) -> None:
    """Refuse a job that needs a Service whose name starts with a digit, unless `kube_version` allows that."""
    if kube_version >= RELAXED_SERVICE_NAMES_VERSION:
        return
    for name in plan.job.service_names:
        if name[0].isdigit():
            raise Refusal(
                f"the job needs a Service named {quote(name)}, but a Service name may start with a digit only from "
                "Kubernetes 1.36; give the job or its subdomain a name that starts with a letter"
            )
