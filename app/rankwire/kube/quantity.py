"""Kubernetes' resource quantities. The client library's parser is slow to import."""

import re
from decimal import Decimal

from rankwire.refusal import Refusal, quote

_QUANTITY_PATTERN = re.compile(r"\+?(\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d\d?|[numkMGTPE]|[KMGTPE]i)?")
_EXPONENTS = frozendict(n=-3, u=-2, m=-1, k=1, K=1, M=2, G=3, T=4, P=5, E=6)


def parse_quantity(quantity: object, field_path: str) -> Decimal:
    """Parse the nonnegative `quantity`, or raise a `Refusal` that names `field_path`."""
    match = _QUANTITY_PATTERN.fullmatch(str(quantity).strip())
    if match is None:
        raise Refusal(f"{field_path} is {quote(quantity)}; use a quantity such as 2, 500m or 8Gi")
    suffix = match[2]
    if not suffix or suffix[-1].isdigit():
        return Decimal(match[0])
    return Decimal(match[1]) * Decimal(1024 if suffix.endswith("i") else 1000) ** _EXPONENTS[suffix[0]]
