"""Kubernetes' rules for names, and the labels that rankwire writes."""

import re

MAX_LABEL_LENGTH = 63

is_dns_label = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?").fullmatch
is_object_name = re.compile(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?").fullmatch

PREFIX = "rankwire.io/"
JOB_LABEL = PREFIX + "job"
TASK_LABEL = PREFIX + "task"
INDEX_LABEL = PREFIX + "index"
SUBDOMAIN_LABEL = PREFIX + "subdomain"
# Set to "true" on a pod whose main container runs under the supervisor.
SUPERVISED_LABEL = PREFIX + "supervised"
# Replaces `JOB_LABEL` on a pod that the controller excludes from the job.
EXCLUDED_LABEL = PREFIX + "excluded-from"

# Set on every object that the controller creates.
MANAGED_LABELS = {"app.kubernetes.io/managed-by": "rankwire"}


def parse_unsigned_int(text: str | None) -> int | None:
    """Parse `text` as 1 to 10 ASCII digits, or return None."""
    return int(text) if text and len(text) <= 10 and text.isascii() and text.isdigit() else None


def split_ordinal(name: str) -> tuple[str, int | None]:
    """Split `name` into stem and ordinal: `train-3` gives `("train", 3)`, and `train` gives `("train", None)`."""
    stem, _, suffix = name.rpartition("-")
    ordinal = parse_unsigned_int(suffix) if stem else None
    return (name, None) if ordinal is None else (stem, ordinal)
