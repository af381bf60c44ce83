"""Conversion of other systems' training jobs to annotated Jobs and JobSets."""
