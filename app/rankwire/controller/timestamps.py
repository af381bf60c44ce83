"""Timestamp formatting for Kubernetes API fields."""

from datetime import datetime


def format_timestamp(utc_time: datetime) -> str:
    """Format `utc_time` as RFC 3339 with one-second resolution, as the API server does."""
    return utc_time.strftime("%Y-%m-%dT%H:%M:%SZ")
