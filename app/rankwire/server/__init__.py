"""The HTTP plumbing that the webhook and the controller share."""
