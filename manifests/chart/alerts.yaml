groups:
  - name: rankwire
    rules:
      - alert: RankwireWebhookDown
        expr: absent(rankwire_certificate_expiry_timestamp_seconds)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No webhook replica answers, so pods that opted in cannot be created."}
      - alert: RankwireControllerDown
        expr: absent(rankwire_controller_jobs)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The controller is down, so new jobs get no Service and their pods cannot meet."}
      - alert: RankwireReviewsFailing
        expr: sum(rate(rankwire_reviews_total{outcome="error"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Reviews end in HTTP 500. The webhook's log has the cause."}
      - alert: RankwireReviewsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(rankwire_review_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Reviews take over a second. Owner reads may be slow."}
      - alert: RankwireCertificateExpiring
        expr: min(rankwire_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "A replica's certificate expires within two weeks and has not been renewed."}
      - alert: RankwireControllerFailing
        expr: sum(rate(rankwire_controller_passes_total{result="error"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The controller cannot make a job's objects. Its log has the cause."}
  # Every controller replica exports each job's series, so these rules aggregate with `max`.
  - name: rankwire-jobs
    rules:
      - alert: RankwireJobStalled
        expr: max by (job_namespace, job_name) (rankwire_job_stalled) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_namespace }}/{{ $labels.job_name }} is stalled and has not restarted. `rankwire status` names the ranks."
      - alert: RankwireJobStraggler
        expr: max by (job_namespace, job_name) (rankwire_job_straggler) == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "The ranks of job {{ $labels.job_namespace }}/{{ $labels.job_name }} wait for a straggler. `rankwire status` names it."
      - alert: RankwireJobRestartingOften
        expr: sum by (job_namespace, job_name) (max by (job_namespace, job_name, cause) (increase(rankwire_job_restarts_total[1h]))) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_namespace }}/{{ $labels.job_name }} has restarted at least 3 times in an hour. `rankwire status` lists the causes."
      - alert: RankwireJobGoodputLow
        expr: >-
          sum by (job_namespace, job_name) (delta(rankwire_job_activity_seconds{activity="training"}[1h]))
          / sum by (job_namespace, job_name) (delta(rankwire_job_activity_seconds[1h])) < 0.5
          and on (job_namespace, job_name) rankwire_job_goodput_ratio
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_namespace }}/{{ $labels.job_name }} has trained for less than half of the last hour. `rankwire status` divides the rest."
