"""The reports of `rankwire status`, `list` and `wait`: a `JobStatus` extended with pod details, Events and logs."""
