"""The fields of Kubernetes objects that rankwire reads. The decoder skips all other fields."""
