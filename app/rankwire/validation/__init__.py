"""Pure validation of workloads, for errors that the admission of a single pod cannot detect."""
