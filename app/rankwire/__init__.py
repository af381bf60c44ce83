"""An admission webhook that configures annotated Kubernetes pods as distributed training jobs."""
