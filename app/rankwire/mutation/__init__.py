"""Pure functions that compute a plan from a pod and its owner, and a JSON Patch from that plan."""
