"""Parsing and validation of `rankwire.io/` annotations."""
