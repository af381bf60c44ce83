"""The admission webhook: /mutate, /mutate-status and /validate, with their owner cache, TLS, limits and metrics."""
