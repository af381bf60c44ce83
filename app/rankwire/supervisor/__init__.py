"""The supervisor of the `restart` plugin, which runs as PID 1 in users' pods.

These modules are copied into the job's Secret and run by the image's Python, version 3.8 or newer. They therefore use
only the standard library and relative imports.
"""
