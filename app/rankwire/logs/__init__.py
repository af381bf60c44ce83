"""Reads, follows and merges pod logs."""
