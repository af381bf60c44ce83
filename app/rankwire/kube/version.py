"""The Kubernetes version, for the rules that depend on it."""

import re
from typing import NamedTuple


class KubeVersion(NamedTuple):
    """A cluster's major and minor version."""

    major: int
    minor: int


# The default for an unknown cluster version: a name that is valid in this version is valid in all later ones.
OLDEST_VERSION = KubeVersion(1, 31)
# The first version in which a Service name may start with a digit.
RELAXED_SERVICE_NAMES_VERSION = KubeVersion(1, 36)


def parse_kube_version(text: str) -> KubeVersion:
    """Parse a version such as `v1.36.2`, or return `OLDEST_VERSION` if `text` is not a version."""
    match = re.match(r"v?1\.([0-9]{1,3})", text)
    return KubeVersion(1, int(match[1])) if match else OLDEST_VERSION
