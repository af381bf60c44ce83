"""Rewrites or reports references that were valid only under the source operator."""
