"""rankwire, installed from its manifests, during rollouts, certificate rotations and crashes. -s prints the timings."""

import base64
import contextlib
import shlex
import threading
import time

import pytest

from tests.e2e.cluster import (
    get_setting,
    install_rankwire,
    list_component_pods,
    read_pod_log,
    run_helm,
    run_kubectl,
    run_process,
    uninstall_rankwire,
    wait_for_rollout,
    wait_for_webhook,
)
from tests.support.api import ApiRejectedError, get_env, wait_until
from tests.support.manifests import build_bare_pod, build_job, build_manifest

slow = pytest.mark.slow
# No scheduler has this name, so the pod is admitted and stored but never runs.
UNSCHEDULED_POD = {"schedulerName": "nonexistent"}
MIN_POD_COUNT = 1000


@contextlib.contextmanager
def create_pods_continuously(api, scenario):
    """Create at least `MIN_POD_COUNT` pods from before the block until after it. All must be mutated."""
    stop_event = threading.Event()
    outcomes = []

    def create_pods(thread_index):
        index = 0
        while not stop_event.is_set() or len(outcomes) < MIN_POD_COUNT:
            pod = build_bare_pod(
                f"thread{thread_index}-worker-{index}", UNSCHEDULED_POD, plugins="pytorch", tasks="worker=100000"
            )
            try:
                rank = get_env(api.create(pod)["spec"]["containers"][0]).get("RANK")
                outcomes.append("ok" if rank == str(index) else f"rank {rank}")
                api.delete("Pod", pod["metadata"]["name"])
            except Exception as error:
                outcomes.append(repr(error))
            index += 1
            time.sleep(0.05)

    threads = [threading.Thread(target=create_pods, args=(index,)) for index in range(3)]
    for thread in threads:
        thread.start()
    try:
        wait_until(lambda: len(outcomes) > 20)
        start_time = time.monotonic()
        initial_count = len(outcomes)
        yield
        elapsed_seconds = time.monotonic() - start_time
        print(f"{scenario}: {len(outcomes) - initial_count} pods created in {elapsed_seconds:.0f} s")
    finally:
        stop_event.set()
        for thread in threads:
            thread.join()
    print(f"{scenario}: {len(outcomes)} pods in total, {len(outcomes) - outcomes.count('ok')} failed")
    assert set(outcomes) == {"ok"}


def read_tls_secret(api, key):
    secret = api.with_namespace("rankwire").get("Secret", "rankwire-tls")
    return secret and base64.b64decode(secret["data"][key])


def get_mutating_webhook(api):
    return api.with_namespace(None).get("MutatingWebhookConfiguration", "rankwire")["webhooks"][0]


def read_ca_bundle(api):
    return base64.b64decode(get_mutating_webhook(api)["clientConfig"]["caBundle"])


def count_certificate_loads(api):
    logs = (read_pod_log(api.with_namespace("rankwire"), pod) for pod in list_component_pods(api, "webhook"))
    return [log.count("loaded the certificate") for log in logs]


def test_admission_succeeds_during_rolling_restart(api):
    old_uids = {pod["metadata"]["uid"] for pod in list_component_pods(api, "webhook")}
    with create_pods_continuously(api, "rolling restart"):
        run_kubectl("rollout", "restart", "deployment/rankwire-webhook", namespace="rankwire")
        wait_for_rollout()
        wait_until(
            lambda: old_uids.isdisjoint(pod["metadata"]["uid"] for pod in list_component_pods(api, "webhook")),
            60,
            interval=1,
        )


@slow
def test_admission_succeeds_during_certificate_renewal(api):
    load_counts = count_certificate_loads(api)
    old_bundle = read_ca_bundle(api)
    with create_pods_continuously(api, "certificate renewal"):
        run_kubectl("annotate", "secret", "rankwire-tls", "rankwire.io/renew=certificate", namespace="rankwire")
        wait_until(lambda: count_certificate_loads(api) == [count + 1 for count in load_counts], 180, interval=3)
        time.sleep(3)
    assert read_ca_bundle(api) == old_bundle


@slow
@pytest.mark.parametrize(
    "kubectl_command", ["annotate secret rankwire-tls rankwire.io/renew=authority", "delete secret rankwire-tls"]
)
def test_admission_succeeds_during_ca_rotation(api, kubectl_command):
    old_bundle = read_ca_bundle(api)
    with create_pods_continuously(api, f"CA replacement ({kubectl_command.split()[0]})"):
        run_kubectl(*kubectl_command.split(), namespace="rankwire")
        wait_until(lambda: read_ca_bundle(api).count(b"BEGIN") == 2 and old_bundle in read_ca_bundle(api))
        wait_until(lambda: old_bundle not in read_ca_bundle(api), 240, interval=1)
        time.sleep(3)
    assert read_ca_bundle(api) == read_tls_secret(api, "ca.crt")


def kill_container(api, component):
    """Kill the container of one pod of `component`, and return a predicate for whether it has restarted."""
    pod = list_component_pods(api, component)[0]
    status = pod["status"]["containerStatuses"][0]
    run_process(*shlex.split(get_setting("KILL")), status["containerID"].rpartition("/")[2])

    def has_restarted():
        current_pod = api.with_namespace("rankwire").get("Pod", pod["metadata"]["name"])
        return current_pod["status"]["containerStatuses"][0]["restartCount"] > status["restartCount"]

    return has_restarted


@pytest.mark.parametrize("component", ["webhook", "controller", pytest.param("API server", marks=slow)])
def test_jobs_get_pods_and_services_after_component_crash(api, component):
    job_count = 8
    size = 20
    for index in range(job_count):
        if index == job_count // 2:
            wait_until(lambda: api.list("Pod"))
            start_time = time.monotonic()
            if component == "API server":
                run_process(*shlex.split(get_setting("RESTART_API_SERVER")))
                wait_until(lambda: api.list("Job"), 120, interval=1)
            else:
                has_restarted = kill_container(api, component)
        job = build_job(f"job{index}", size, UNSCHEDULED_POD)
        wait_until(lambda job=job: api.get("Job", job["metadata"]["name"]) or api.create(job), 60)
    for hostname, pod in api.wait_for_pods(job_count * size, timeout=240).items():
        name, _, index = hostname.rpartition("-")
        env = get_env(pod["spec"]["containers"][0])
        assert env["RANK"] == index
        assert env["WORLD_SIZE"] == str(size)
        assert env["MASTER_ADDR"] == f"{name}-0.{name}"
    wait_until(lambda: len(api.list("Service")) == job_count, 120)
    print(f"kill -9 of the {component}: all pods and Services {time.monotonic() - start_time:.0f} s later")
    if component != "API server":
        wait_until(has_restarted, 60)
    wait_for_rollout()


def test_unannotated_and_rankwire_pods_are_admitted_while_webhook_is_down(api):
    run_kubectl("scale", "deployment/rankwire-webhook", "--replicas=0", namespace="rankwire")
    try:
        wait_until(lambda: not list_component_pods(api, "webhook"), 60, interval=1)
        assert api.create(build_manifest("Pod", "unannotated", pod=UNSCHEDULED_POD))["metadata"]["uid"]
        with pytest.raises(ApiRejectedError, match="failed calling webhook"):
            api.create(build_bare_pod("a-worker-0", UNSCHEDULED_POD, plugins="pytorch", tasks="worker=1"))
    finally:
        run_kubectl("scale", "deployment/rankwire-webhook", "--replicas=2", namespace="rankwire")
    wait_for_rollout()
    wait_for_webhook(api)


@slow
def test_helm_install_upgrade_and_uninstall_do_not_block_pods(api):
    repository, _, tag = get_setting("IMAGE").rpartition(":")
    release_arguments = (
        "rankwire",
        "manifests/chart",
        "-n",
        "default",
        f"--set=image.repository={repository},image.tag={tag}",
    )
    pod = build_bare_pod("a-worker-0", UNSCHEDULED_POD, plugins="pytorch", tasks="worker=1")
    uninstall_rankwire()
    try:
        run_helm("install", *release_arguments, "--wait")
        wait_for_webhook(api)
        with create_pods_continuously(api, "helm upgrade"):
            run_helm("upgrade", *release_arguments, "--set=webhook.drainSeconds=11,webhook.timeoutSeconds=9", "--wait")
        assert get_mutating_webhook(api)["timeoutSeconds"] == 9
        run_helm("uninstall", "rankwire", "-n", "default", "--wait")
        wait_until(lambda: "env" not in api.create(pod, dryRun="All")["spec"]["containers"][0])
        wait_until(lambda: api.with_namespace(None).get("Namespace", "rankwire") is None, 90)
    finally:
        run_helm("uninstall", "rankwire", "-n", "default", "--ignore-not-found", "--wait")
        print(f"install to first admitted pod: {install_rankwire(api):.1f} s")
