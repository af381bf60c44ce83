"""The elastic policy model, parsed from `MIN:MAX`, Kubeflow's `elasticPolicy` or Flyte's `elasticConfig`."""

import ipaddress
import re
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from rankwire.annotations.model import MAX_PODS, Model, Port, ProcessCount, Text, build_range_validator
from rankwire.annotations.text import build_unique_map, parse_yaml
from rankwire.refusal import Refusal, quote

ReplicaCount = Annotated[int, build_range_validator(1, MAX_PODS)]


def _validate_conf_text(text: str) -> str:
    if not text or "," in text:
        raise ValueError("must be non-empty and contain no comma, which is torchrun's entry separator")
    return text


def _validate_conf_key(text: str) -> str:
    if "=" in text:
        raise ValueError("must not contain '=', which is torchrun's key-value separator")
    return _validate_conf_text(text)


def _parse_ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _parse_host(text: str) -> str:
    host = text.removeprefix("[").removesuffix("]")
    if not (re.fullmatch(r"(\w[-\w.]{0,253})?", host, re.ASCII) or (_parse_ip_address(host) and "%" not in host)):
        raise ValueError("must be a hostname or an IP address without a port (set the port in rdzvPort)")
    return host


class RendezvousConfEntry(Model):
    """One entry of `rdzvConf`."""

    key: Annotated[Text, AfterValidator(_validate_conf_key)]
    value: Annotated[Text, AfterValidator(_validate_conf_text)]


class ReplicaBounds(NamedTuple):
    """The inclusive range of an elastic job's pod count."""

    min_replicas: int
    max_replicas: int


class ElasticPolicy(Model):
    """An elastic job's replica bounds and rendezvous settings, with the field names of Kubeflow's `elasticPolicy`."""

    model_config = ConfigDict(alias_generator=to_camel)

    min_replicas: ReplicaCount | None = None
    max_replicas: ReplicaCount | None = None
    rdzv_backend: Text = ""
    rdzv_host: Annotated[str, AfterValidator(_parse_host)] = ""
    rdzv_port: Port | None = None
    rdzv_id: Text = ""
    rdzv_conf: tuple[RendezvousConfEntry, ...] = ()
    standalone: bool = False
    n_proc_per_node: ProcessCount | None = None
    max_restarts: Annotated[int, build_range_validator(0, 2**31 - 1)] = 3
    metrics: Any = None

    @model_validator(mode="after")
    def _validate_rendezvous(self) -> Self:
        if self.min_replicas and self.max_replicas and self.min_replicas > self.max_replicas:
            raise Refusal(
                f"minReplicas ({self.min_replicas}) exceeds maxReplicas ({self.max_replicas}); "
                "decrease minReplicas or increase maxReplicas"
            )
        if self.backend != "c10d" and not self.rdzv_host:
            raise Refusal(f"rdzvBackend {quote(self.backend)} requires rdzvHost; set rdzvHost, or use rdzvBackend c10d")
        if self.backend == "static":
            raise Refusal(
                "rdzvBackend static is not elastic; "
                "use rdzvBackend c10d, or remove the elastic policy for a fixed-size job"
            )
        build_unique_map([(entry.key, entry.value) for entry in self.rdzv_conf])
        return self

    @property
    def backend(self) -> str:
        return self.rdzv_backend or "c10d"

    @property
    def is_bounded(self) -> bool:
        return bool(self.min_replicas or self.max_replicas)

    @property
    def is_index_optional(self) -> bool:
        """Whether pods can join the rendezvous without an index or a DNS name."""
        return bool(self.min_replicas and self.max_replicas and self.rdzv_host)

    @property
    def is_host_loopback(self) -> bool:
        """Whether `rdzvHost` is a localhost name, a loopback address or an unspecified address."""
        address = _parse_ip_address(self.rdzv_host)
        if address is None:
            hostname = self.rdzv_host.lower().rstrip(".").removesuffix(".localdomain")
            return hostname.rpartition(".")[2] == "localhost"
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_unspecified

    def get_bounds(self, pod_count: int) -> ReplicaBounds:
        """Return the replica bounds. An unset bound defaults to the other bound, or else to `pod_count`."""
        return ReplicaBounds(
            min_replicas=self.min_replicas or self.max_replicas or pod_count,
            max_replicas=self.max_replicas or self.min_replicas or pod_count,
        )


def parse_elastic_policy(text: str) -> ElasticPolicy:
    """Parse `text`, the value of `rankwire.io/elastic`: `MIN:MAX` or an `elasticPolicy` map."""
    if shorthand := re.fullmatch(r"([-+0-9.]+)\s*:\s*([-+0-9.]+)", text):
        return ElasticPolicy.parse_fields({"minReplicas": shorthand[1], "maxReplicas": shorthand[2]})
    fields = parse_yaml(text, wrapper_key="elasticPolicy")
    if not isinstance(fields, dict):
        # An integer N is not accepted as N:N, because YAML 1.1 parses an unquoted 2:16 as the base-60 integer 136.
        raise Refusal(f'{quote(text)} is not an elastic policy; write "MIN:MAX" in quotes, or an elasticPolicy map')
    return ElasticPolicy.parse_fields(fields)
