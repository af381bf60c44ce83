"""Policies: pure functions from a job's snapshot and status to actions."""
