"""The Kubernetes API client. No other package sends requests to the API server."""
