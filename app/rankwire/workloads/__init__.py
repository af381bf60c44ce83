"""Workload adapters: for each kind, the position, construction and status of its pods."""
