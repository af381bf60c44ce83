"""Accelerator counting for containers. All plugins use the same table of extended resources."""

import math
import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from rankwire.kube.pod import Container, Json, PodSpec, ResourceRequirements


class Unit(Enum):
    """The unit in which an extended resource is measured."""

    DEVICE = auto()
    PERCENT = auto()  # of a device
    SHARE = auto()  # memory or cores of an unknown number of devices, which torch can count at run time
    CHIP = auto()  # runs one or more processes, and torch cannot detect how many
    OTHER = auto()  # known not to be an accelerator
    UNKNOWN = auto()


# The first matching pattern applies.
_UNITS = (
    (r"koordinator\.sh/gpu", Unit.PERCENT),
    (r".*/gpu(\.shared)?", Unit.DEVICE),
    (r"[^/]*/(?>.*?gpu).*(mem|core|percent).*|gpu\.intel\.com/(millicores|memory\.max|tiles)", Unit.SHARE),
    (r"nvidia\.com/(mig-.*|[A-Z]+[0-9].*|(NVIDIA|TESLA|Tesla)[-_].*|(g?[bh]|[alt]|rtx-?)[0-9]+g?s?)", Unit.DEVICE),
    (r"amd\.com/[sdqc]px_nps[0-9]", Unit.DEVICE),
    (r"gpu\.intel\.com/(i915|xe)", Unit.DEVICE),
    (r"huawei\.com/(npu|[Aa]scend-?[0-9][\w.]*(-[0-9]+c.*)?)", Unit.DEVICE),
    (r"habana\.ai/gaudi|aws\.amazon\.com/neuroncore|volcano\.sh/v?gpu-number", Unit.DEVICE),
    (r"cambricon\.com/mlu[0-9]*|hygon\.com/dcu(num)?|mthreads\.com/vgpu", Unit.DEVICE),
    (r"deviceclass\.resource\.kubernetes\.io/(.*[-.])?(v?gpu|mig|npu|gaudi)([-.].*)?", Unit.DEVICE),
    (r"aws\.amazon\.com/neuron(device)?|google\.com/tpu", Unit.CHIP),
    (r".*(rdma|roce|sriov|infiniband|mlnx|mellanox|hostdev|network|hugepages|cpu|memory|storage).*", Unit.OTHER),
    (r".*(\b|_)(efa|eni|ib|nics?|net|ip|fuse|kvm|tun|licen[cs]es?)(\b|_).*", Unit.OTHER),
)
# A claim's devices are described in another object, so only the claim's name and request are available.
_ACCELERATOR_CLAIM_PATTERN = re.compile(r"gpu(?!-?direct)|accel|gaudi|\b(mig|npus?|xpus?|[abhl][0-9]{2,3})\b")
_NETWORK_CLAIM_PATTERN = re.compile(
    r"rdma|roce\b|sriov|infiniband|imex|compute-?domain|networks?\b|\b(nets?|nics?|efa|ib)\b"
)
# Runtime classes that expose no accelerator to a container that requests none.
_CPU_RUNTIME_PATTERN = re.compile(r"(?!.*(gpu|nvidia))(gvisor|runsc|kata|runc|crun|youki|sysbox).*")
_QUANTITY_PATTERN = re.compile(r"\s*\+?([0-9]{1,9}(?:\.[0-9]{0,9})?|\.[0-9]{1,9})([mk]?)\s*")
_SCALES = {"m": 0.001, "": 1, "k": 1000}


@dataclass(frozen=True, slots=True)
class Accelerators:
    """The accelerator count derived from a container's resources."""

    count: int = 0  # a lower bound unless `is_exact`
    is_exact: bool = True
    is_detectable: bool = False  # the count is not exact, but torchrun's `auto` can detect it
    is_certain: bool = True  # false if a resource or claim may be for another kind of device

    @property
    def is_present(self) -> bool:
        return self.count > 0

    @property
    def nproc_per_node(self) -> str:
        """The value of torchrun's --nproc-per-node for these accelerators."""
        return "auto" if self.is_detectable else str(self.count or 1)


_NO_ACCELERATORS = Accelerators()


def count_accelerators(container: Container) -> Accelerators:
    """Count the accelerators of `container` from its extended resources, else its claims, else its variables."""
    accelerators = _count_resources(container.resources) if container.resources else _NO_ACCELERATORS
    if accelerators.is_present:
        return accelerators
    for entry in container.env or ():
        if entry.name == "NVIDIA_VISIBLE_DEVICES" and entry.literal not in ("", "none", "void"):
            # The variable has an effect only on a node with NVIDIA's runtime.
            return Accelerators(is_exact=False, is_detectable=True, is_certain=False)
    return accelerators


def _count_resources(resources: ResourceRequirements) -> Accelerators:
    amounts = (resources.requests or {}) | (resources.limits or {})
    # The API server has not validated the pod yet, so the cache key is truncated to a valid size.
    extended_resources = [(name[:320], str(amount)[:32]) for name, amount in amounts.items() if "/" in name]
    accelerators = _count_extended_resources(tuple(extended_resources[:32]))
    if accelerators.is_present or not resources.claims:
        return accelerators
    claimed = _count_claims(resources.claims)
    return claimed if claimed.is_present else accelerators


@lru_cache(256)
def _count_extended_resources(amounts: tuple[tuple[str, str], ...]) -> Accelerators:
    totals = dict.fromkeys(Unit, 0)
    for name, amount in amounts:
        unit = next((unit for pattern, unit in _UNITS if re.fullmatch(pattern, name)), Unit.UNKNOWN)
        totals[unit] += 1 if unit is Unit.SHARE and amount != "0" else parse_quantity_ceiling(amount)
    if device_count := totals[Unit.DEVICE] + math.ceil(totals[Unit.PERCENT] / 100):
        return Accelerators(device_count)
    if totals[Unit.CHIP]:
        return Accelerators(totals[Unit.CHIP], is_exact=False)
    if totals[Unit.SHARE]:
        return Accelerators(1, is_exact=False, is_detectable=True)
    return Accelerators(is_exact=False, is_certain=False) if totals[Unit.UNKNOWN] else _NO_ACCELERATORS


def _count_claims(claims: list[Json]) -> Accelerators:
    non_network_names = [
        f"{claim.get('name', '')} {claim.get('request', '')}" for claim in claims if not _is_network_claim(claim)
    ]
    is_certain = any(_ACCELERATOR_CLAIM_PATTERN.search(name) for name in non_network_names)
    return (
        Accelerators(1, is_exact=False, is_detectable=True, is_certain=is_certain)
        if non_network_names
        else _NO_ACCELERATORS
    )


def _is_network_claim(claim: Json) -> bool:
    """Return whether `claim` is only for network devices. Its request is more specific than its name."""
    for name in (str(claim.get("request", "")), str(claim.get("name", ""))):
        if _ACCELERATOR_CLAIM_PATTERN.search(name):
            return False
        if _NETWORK_CLAIM_PATTERN.search(name):
            return True
    return False


def parse_quantity_ceiling(quantity: object) -> int:
    """Parse the Kubernetes `quantity` of CPUs or devices and round up. Return 0 if `quantity` is invalid."""
    number = _QUANTITY_PATTERN.fullmatch(str(quantity))
    return math.ceil(round(float(number[1]) * _SCALES[number[2]], 6)) if number else 0


def can_have_devices(spec: PodSpec, container: Container) -> bool:
    """Return whether `container` or its pod `spec` may expose a device, including one that cannot be counted."""
    return bool(
        count_accelerators(container) != _NO_ACCELERATORS
        or (spec.runtime_class_name and not _CPU_RUNTIME_PATTERN.fullmatch(spec.runtime_class_name))
        or (container.security_context or {}).get("privileged")
        or any(entry.name.endswith("_VISIBLE_DEVICES") for entry in container.env or ())
    )
