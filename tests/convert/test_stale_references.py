"""Hostnames, labels and variables that were valid only under the source operator."""

import json

import pytest

from tests.convert.helpers import (
    Conversion,
    build_field_ref,
    build_object,
    build_pytorch_job,
    build_script_template,
    build_template,
    build_volcano_job,
    build_volcano_task,
    get_refusal,
    load_sample,
    run_convert,
)
from tests.support.admission import admit_pod, build_pods

LABEL_PREFIX = "training.kubeflow.org/"
JOB_NAME_ENV = {"JOB": build_field_ref(f"metadata.labels['{LABEL_PREFIX}job-name']")}


def convert_script(script, to="jobs", **options):
    return Conversion(build_pytorch_job(build_script_template(script, **options)), to=to, strict=False).get_container(
        "worker"
    )["command"][2]


@pytest.mark.parametrize(
    ("old", "expected_for_jobs", "expected_for_jobset"),
    [
        ("--ip=oak-worker-1", "--ip=oak-worker-1.oak", "--ip=oak-worker-0-1.oak"),
        ("tcp://oak-master-0:80", "tcp://oak-master-0.oak:80", "tcp://oak-master-0-0.oak:80"),
        ("${A:-oak-master-0}", "${A:-oak-master-0.oak}", "${A:-oak-master-0-0.oak}"),
        ("oak-master-0.ml.svc", "oak-master-0.oak.ml.svc", "oak-master-0-0.oak.ml.svc"),
        ("oak-master-0.$(NS).svc", "oak-master-0.oak.$(NS).svc", "oak-master-0-0.oak.$(NS).svc"),
        ("oak-master-0.ml:80", "oak-master-0.oak.ml:80", "oak-master-0-0.oak.ml:80"),
        ("ping oak-worker-$i", "ping oak-worker-$i.oak", "ping oak-worker-0-$i.oak"),
        ("oak-worker-{0..1}", "oak-worker-{0..1}.oak", "oak-worker-0-{0..1}.oak"),
        ("${JOB}-master-0", "oak-master-0.oak", "oak-master-0-0.oak"),
        ("</dev/tcp/oak-master-0/80", "</dev/tcp/oak-master-0.oak/80", "</dev/tcp/oak-master-0-0.oak/80"),
        ('[ "$HOSTNAME" = oak-master-0 ]', '[ "$HOSTNAME" = oak-master-0 ]', '[ "$HOSTNAME" = oak-master-0-0 ]'),
        (
            "case $HOSTNAME in oak-master-0) a;; esac",
            "case $HOSTNAME in oak-master-0) a;; esac",
            "case $HOSTNAME in oak-master-0-0) a;; esac",
        ),
        ("[ oak-master-0 = $(hostname) ]", "[ oak-master-0 = $(hostname) ]", "[ oak-master-0-0 = $(hostname) ]"),
    ],
)
def test_old_hostname_is_rewritten(old, expected_for_jobs, expected_for_jobset):
    assert convert_script(old, env=JOB_NAME_ENV) == expected_for_jobs
    assert convert_script(old, "jobset", env=JOB_NAME_ENV) == expected_for_jobset


@pytest.mark.parametrize(
    "script",
    [
        "cat /logs/oak-worker-0/a oak-worker-0.log",
        "ping big-oak-worker-0 oak-worker-0x oak-workers-0 oak-worker",
        "fit --output_dir=oak-worker-0 --run-name oak-master-0",
        'echo "host $(hostname) in job"; case $HOSTNAME in *master*) lead;; esac',
        "ip=$(getent hosts $MASTER_ADDR | awk '{print $1}')",
        '[ "$HOSTNAME" = "${MASTER_ADDR%%.*}" ]',
        "RANK_OF=${HOSTNAME##*-}",
        "n=$(hostname | awk -F- '{print $NF}')",
        "n=$(hostname | rev | cut -d- -f1 | rev)",
        "n=$(hostname | grep -o '[0-9]*$')",
        "ip=$(hostname -I | awk '{print $1}'); short=$(hostname | cut -d. -f1)",
        "echo on $(hostname) >/logs/$HOSTNAME/a",
        "python -c \"print(socket.gethostname().split('-')[-1])\"",
    ],
)
def test_script_is_unchanged_when_it_has_no_stale_reference(script):
    assert convert_script(script, "jobset") == script


@pytest.mark.parametrize(
    "script",
    [
        "fit --node $(hostname | cut -d- -f3-)",
        "fit --node ${HOSTNAME#*worker-}",
        '[[ "$HOSTNAME" == *-worker-1 ]] && log',
        "hostname | grep -q worker-1 && log",
        "me=$(hostname)\nfit --node $(echo $me | sed s/.*worker-//)",
        "python -c \"print(socket.gethostname().split('-')[2])\"",
        "python -c \"print(os.environ['HOSTNAME'].split('-')[2])\"",
    ],
)
def test_hostname_parsing_is_refused_when_hostname_changes(script):
    assert convert_script(script) == script
    stderr = get_refusal(build_pytorch_job(build_script_template(script)), to="jobset")
    assert "task worker, spec.containers[pytorch].command: the script parses the hostname" in stderr
    assert "read $JOB_COMPLETION_INDEX instead, or use --to jobs" in stderr
    assert run_convert(build_pytorch_job(build_script_template(script)), to="jobset", force=True).exit_code == 0


@pytest.mark.parametrize(
    ("script", "expected_message"),
    [
        ("ping oak-worker-$((i + 1))", "seems to build the name of a pod of task worker"),
        ("ping $PREFIX-master-0", "seems to build the name of a pod of task master"),
        ("ping ${MASTER_ADDR%-master-0}-worker-1", "the script parses MASTER_ADDR or COORDINATOR_ADDRESS"),
        ("kubectl logs oak-master-0", "a Job's pods have random names"),
        ('[ "$HOSTNAME" = "$MASTER_ADDR" ] && lead', "test the rank instead"),
        (f"kubectl get pods -l {LABEL_PREFIX}operator-name", "no label now has the same values"),
    ],
)
def test_ambiguous_reference_is_refused(script, expected_message):
    assert expected_message in get_refusal(build_pytorch_job(build_script_template(script)))


def test_hostname_is_rewritten_in_all_pod_fields_and_other_objects():
    probe = {"readinessProbe": {"exec": {"command": ["ping", "oak-master-0"]}}}
    init_containers = [{"name": "wait", "image": "a", "args": ["oak-master-0"]}]
    template = build_template("fit", env={"PEER": "oak-master-0"}, container=probe, initContainers=init_containers)
    hosts = build_object("ConfigMap", "hosts", data={"name": "oak-worker-0 slots=8\noak-worker-1 slots=8\n"})
    other_namespace_hosts = hosts | {"metadata": {"name": "unrelated", "namespace": "b"}}
    result = Conversion(
        build_pytorch_job(template, metadata={"namespace": "a"}), hosts, other_namespace_hosts, strict=False
    )
    assert json.dumps(result.get_pod_spec("worker")).count('"oak-master-0.oak"') == 3
    assert result.objects["hosts"]["data"] == {"name": "oak-worker-0.oak slots=8\noak-worker-1.oak slots=8\n"}
    assert result.objects["unrelated"] == other_namespace_hosts
    assert "ConfigMap hosts: data.name: oak-worker-1 is now oak-worker-1.oak" in result.stderr
    assert result.get_pod_spec("worker")["dnsConfig"] == {"searches": ["oak.a.svc.cluster.local"]}


def test_mounted_config_map_script_is_checked():
    template = build_template("bash", "/s/run.sh", volumes=[{"name": "s", "configMap": {"name": "scripts"}}])
    scripts = build_object("ConfigMap", "scripts", data={"run.sh": "fit --node $(hostname | cut -d- -f3)"})
    assert "ConfigMap scripts, data.run.sh: the script parses the hostname" in get_refusal(
        build_pytorch_job(template), scripts, to="jobset"
    )


def test_elastic_rendezvous_host_is_rewritten():
    job = build_pytorch_job(
        has_master=False, elasticPolicy={"minReplicas": 1, "maxReplicas": 2, "rdzvHost": "oak-worker-1"}
    )
    assert "is_host=1" in Conversion(job, to="jobset").pod_env["oak-worker-0-1"]["pytorch"]["PET_RDZV_CONF"]


def test_renamed_task_and_launcher_hostnames_are_rewritten():
    config_map = build_object(
        "ConfigMap", "a", data={"a": "rank-master-0:2222 mesh-launcher.mesh mesh-worker-1.mesh.default.svc"}
    )
    result = Conversion(*load_sample("tensorflow.yaml"), *load_sample("mpi-v2beta1.yaml"), config_map)
    assert (
        result.objects["a"]["data"]["a"] == "rank-chief-0.rank:2222 mesh-launcher-0.mesh mesh-worker-1.mesh.default.svc"
    )


def test_volcano_addresses_are_rewritten_only_for_jobset():
    job = build_volcano_job(build_volcano_task("a", 2, "ssh oak-a-1; ping oak-a-0.oak"))
    assert Conversion(job).get_container("a")["command"][2] == "ssh oak-a-1; ping oak-a-0.oak"
    assert Conversion(job, to="jobset").get_container("a")["command"][2] == "ssh oak-a-0-1; ping oak-a-0-0.oak"


def test_pod_name_variable_becomes_hostname_only_when_parsed():
    result = Conversion(
        build_pytorch_job(
            build_script_template("torchrun a.py ${POD##*-}", env={"POD": build_field_ref("metadata.name")})
        )
    )
    env = result.get_env("worker")
    assert next(iter(env)) == "JOB_COMPLETION_INDEX"
    assert env["POD"] == "oak-worker-$(JOB_COMPLETION_INDEX)"
    unparsed_result = Conversion(
        build_pytorch_job(build_script_template("torchrun a.py $POD", env={"POD": build_field_ref("metadata.name")}))
    )
    assert unparsed_result.get_env("worker")["POD"] == build_field_ref("metadata.name")


@pytest.mark.parametrize(
    ("build_job", "old", "new"),
    [
        (build_pytorch_job, f"labels['{LABEL_PREFIX}replica-index']", "labels['rankwire.io/index']"),
        (build_pytorch_job, f"labels['{LABEL_PREFIX}replica-type']", "labels['rankwire.io/task']"),
        (None, "annotations['volcano.sh/task-index']", "labels['rankwire.io/index']"),
        (None, "labels['volcano.sh/job-namespace']", "namespace"),
        (None, "annotations['example.com/npu']", "annotations['example.com/npu']"),
    ],
)
def test_field_ref_to_operator_label_is_rewritten(build_job, old, new):
    template = build_template("torchrun", env={"A": build_field_ref(f"metadata.{old}")})
    job = (
        build_job(template) if build_job else build_volcano_job({"name": "worker", "replicas": 2, "template": template})
    )
    assert Conversion(job).get_env("worker")["A"] == build_field_ref(f"metadata.{new}")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"job-name": "oak", "replica-type": "worker"}, {"job": "oak", "task": "worker"}),
        ({"job-name": "oak", "job-role": "master"}, {"job": "oak", "task": "master", "index": "0"}),
        ({"job-name": "oak", "operator-name": "pytorchjob-controller"}, {"job": "oak"}),
    ],
)
def test_rewritten_selector_matches_same_pods(old, new):
    old = {LABEL_PREFIX + key: value for key, value in old.items()}
    unrelated_service = build_object(
        "Service", "unrelated", spec={"selector": old | {f"{LABEL_PREFIX}job-name": "elm"}}
    )
    result = Conversion(
        build_pytorch_job(), build_object("Service", "board", spec={"selector": old}), unrelated_service
    )
    assert result.specs["board"]["selector"] == {f"rankwire.io/{key}": value for key, value in new.items()}
    assert result.objects["unrelated"] == unrelated_service


def test_affinity_labels_are_rewritten():
    expression = {"key": f"{LABEL_PREFIX}job-name", "operator": "In", "values": ["oak"]}
    term = {"labelSelector": {"matchExpressions": [expression]}, "matchLabelKeys": [f"{LABEL_PREFIX}replica-type"]}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    affinity_json = json.dumps(
        Conversion(build_pytorch_job(build_template("torchrun", affinity=affinity))).get_pod_spec("worker")["affinity"]
    )
    assert LABEL_PREFIX not in affinity_json
    assert "rankwire.io/job" in affinity_json
    assert "rankwire.io/task" in affinity_json


@pytest.mark.parametrize(
    ("manifest", "expected_message"),
    [
        (build_object("Service", "oak", spec={"selector": {"app": "board"}}), "need a headless Service named oak"),
        (
            build_object("Ingress", "a", spec={"defaultBackend": {"service": {"name": "oak-master-0"}}}),
            "no longer exists",
        ),
        (
            build_object("HPA", "a", spec={"scaleTargetRef": {"kind": "PyTorchJob", "name": "oak"}}),
            "targets the converted job oak",
        ),
    ],
)
def test_incompatible_passthrough_object_is_refused(manifest, expected_message):
    assert expected_message in get_refusal(build_pytorch_job(), manifest)


def test_env_entry_is_dropped_when_operator_overrode_it():
    template = build_template("torchrun", env={"MASTER_ADDR": "hunter2", "RANK": "0", "A": "b"})
    result = Conversion(build_pytorch_job(template))
    assert result.pod_env["oak-worker-1"]["pytorch"]["PET_MASTER_ADDR"] == "oak-master-0.oak"
    assert result.get_env("worker") == {"A": "b", "PYTHONUNBUFFERED": "1"}
    assert "env MASTER_ADDR, RANK is dropped" in result.stderr
    assert "hunter2" not in result.stderr


def test_env_entry_is_preserved_when_operator_did_not_set_it():
    job = build_pytorch_job(build_template("torchrun", env={"MASTER_ADDR": "oak-worker-0"}), has_master=False)
    assert Conversion(job, strict=False).get_env("worker")["MASTER_ADDR"] == "oak-worker-0.oak"


def test_removed_variable_is_refused_when_referenced():
    policy = {"minReplicas": 1, "maxReplicas": 3}
    assert "the value references RANK, which Kubeflow set" in get_refusal(
        build_pytorch_job(build_script_template("torchrun a.py $RANK"), elasticPolicy=policy)
    )
    result = Conversion(build_pytorch_job(build_script_template("torchrun a.py $MASTER_ADDR"), elasticPolicy=policy))
    assert result.get_env("worker")["MASTER_ADDR"] == "oak-master-0.oak"


def test_env_from_variable_is_not_shadowed_by_injected_variable():
    template = build_template("torchrun", container={"envFrom": [{"configMapRef": {"name": "run"}}]})
    settings = build_object("ConfigMap", "run", data={"MASTER_PORT": "1234", "PET_NNODES": "9", "A": "b"})
    env = Conversion(build_pytorch_job(template, has_master=False), settings, strict=False).get_env("worker")
    assert env == {"MASTER_PORT": {"configMapKeyRef": {"name": "run", "key": "MASTER_PORT"}}, "PYTHONUNBUFFERED": "1"}


def test_job_name_label_is_removed_or_refused():
    template = build_template("torchrun") | {"metadata": {"labels": {"job-name": "oak", "a": "b"}}}
    result = Conversion(
        build_pytorch_job(template), build_object("Service", "board", spec={"selector": {"job-name": "oak"}})
    )
    assert result.get_job_spec("worker")["template"]["metadata"]["labels"] == {"a": "b"}
    assert result.specs["board"]["selector"] == {"rankwire.io/job": "oak"}
    template["metadata"]["labels"]["job-name"] = "elm"
    assert "but a Job reserves that label; rename the label" in get_refusal(build_pytorch_job(template))


@pytest.mark.parametrize("address", ["tcp://$MASTER_ADDR:29400", "${MASTER_ADDR:-127.0.0.1}"])
def test_port_or_default_after_leader_address_is_accepted(address):
    assert convert_script(f"fit --url {address}") == f"fit --url {address}"


def test_substring_of_leader_address_is_refused():
    assert "parses MASTER_ADDR" in get_refusal(build_pytorch_job(build_script_template("fit ${MASTER_ADDR:0:3}")))


@pytest.mark.parametrize("name", ["$(POD)", "${POD}", "$(hostname)", "$HOSTNAME"])
def test_advertised_pod_name_gets_subdomain(name):
    script = convert_script(f"torchrun --local_addr={name} a.py", env={"POD": build_field_ref("metadata.name")})
    assert script == f"torchrun --local_addr={name}.oak a.py"


@pytest.mark.parametrize(
    ("variable", "script", "suffix"),
    [("POD", "fit --host=$POD", ""), ("POD", "fit --local-addr $POD", ""), ("PET_LOCAL_ADDR", "fit", ".oak")],
)
def test_pod_name_that_is_used_as_address_becomes_hostname(variable, script, suffix):
    template = build_script_template(script, env={variable: build_field_ref("metadata.name")})
    env = Conversion(build_pytorch_job(template), strict=False).get_env("worker")
    assert env[variable] == f"oak-worker-$(JOB_COMPLETION_INDEX){suffix}"


def build_mpi_job(launcher_template):
    [job] = load_sample("mpi-v2beta1.yaml")
    job["spec"]["mpiReplicaSpecs"]["Launcher"]["template"] = launcher_template
    return job


def test_worker_service_of_earlier_mpi_operator_is_rewritten():
    result = Conversion(build_mpi_job(build_template("mpirun", "-H", "mesh-worker-0.mesh-worker")))
    assert result.get_container("launcher")["command"] == ["mpirun", "-H", "mesh-worker-0.mesh"]


def test_pod_address_in_unknown_service_is_refused():
    job = build_mpi_job(build_template("mpirun", "-H", "mesh-worker-0.peers.default.svc"))
    assert "names a pod in an unknown Service; use mesh-worker-0.mesh" in get_refusal(job)


def test_mpi_job_on_host_network_uses_cluster_dns():
    result = Conversion(build_mpi_job(build_template("mpirun", hostNetwork=True, dnsPolicy="Default")), strict=False)
    assert result.get_pod_spec("launcher")["dnsPolicy"] == "ClusterFirstWithHostNet"


def test_init_container_gets_generated_keys_in_place_of_operator_volume():
    mounts = [{"name": "ssh-auth", "mountPath": "/root/.ssh"}]
    job = build_mpi_job(
        build_template("mpirun", initContainers=[{"name": "wait", "image": "a", "volumeMounts": mounts}])
    )
    job["spec"].pop("sshAuthMountPath", None)
    manifest = Conversion(job, strict=False).objects["mesh-launcher"]
    pod = admit_pod(next(build_pods(manifest)), manifest)
    [container] = [container for container in pod["spec"]["initContainers"] if container["name"] == "wait"]
    assert {mount["mountPath"]: mount["name"] for mount in container["volumeMounts"]}["/root/.ssh"] == "rankwire-ssh"


@pytest.mark.parametrize("to", ["jobs", "jobset"])
def test_mount_of_operator_volume_is_refused(to):
    template = build_template("mpirun", container={"volumeMounts": [{"name": "ssh-auth", "mountPath": "/mnt/ssh"}]})
    assert "volumeMounts names 'ssh-auth', which is not in volumes" in get_refusal(build_mpi_job(template), to=to)
