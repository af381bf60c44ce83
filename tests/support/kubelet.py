"""Pod status updates for a control plane that has no kubelet."""

from datetime import UTC, datetime, timedelta


def set_status(api, pod, **status):
    api.call("PATCH", api.build_path("Pod", pod["metadata"]["name"]) + "/status", {"status": status})


def finish_pod(api, pod, exit_code=0, message="", seconds_ago=0):
    finished_at = (datetime.now(UTC) - timedelta(seconds=seconds_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")
    state = {"terminated": {"exitCode": exit_code, "message": message, "finishedAt": finished_at}}
    phase = "Failed" if exit_code else "Succeeded"
    set_status(api, pod, phase=phase, containerStatuses=[{"name": "main", "state": state}])
