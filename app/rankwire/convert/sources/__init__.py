"""One parser for each kind of job that `convert` supports."""
