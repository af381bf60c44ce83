"""Benchmarks of rankwire against its peers. docs/performance.md gives the method."""
