"""Serializes a `TrainingJob` as Kubernetes manifests."""
