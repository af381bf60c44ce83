"""The controller's Prometheus metrics. Alert rules and dashboards depend on their names and labels."""

from prometheus_client import Counter, Gauge

RECONCILE_COUNT = Counter("rankwire_controller_passes", "Number of job reconciliations, by result", ["result"])
JOB_COUNT = Gauge("rankwire_controller_jobs", "Number of jobs that have at least one pod")
REPORT_COUNT = Counter("rankwire_controller_reports", "Number of supervisor reports, by HTTP status code", ["code"])
