"""Each source's conversion, compared with the behaviour of its operator."""

import json

import pytest

from rankwire.plugins.builtin.mpi_scripts import RUN_SSHD
from rankwire.plugins.config import escape_variable_references
from tests.convert.helpers import (
    TARGETS,
    Conversion,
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


def test_elastic_pytorch_job_preserves_policy_and_tolerates_pod_loss():
    result = Conversion(*load_sample("pytorch-elastic.yaml"))
    expected = {
        "PET_NNODES": "2:6",
        "PET_MAX_RESTARTS": "10",
        "PET_NPROC_PER_NODE": "4",
        "PET_RDZV_ENDPOINT": "tune-worker-0.tune:29400",
        "PET_RDZV_CONF": "join_timeout=900,is_host=0,read_timeout=600",
    }
    assert expected.items() <= result.pod_env["tune-worker-2"]["pytorch"].items()
    spec = result.specs["tune-worker"]
    assert spec["backoffLimit"] == 66
    assert spec["activeDeadlineSeconds"] == 3600
    assert spec["ttlSecondsAfterFinished"] == 60
    assert result.get_annotation("worker", "scheduling.volcano.sh/queue-name") == "speech"
    assert "metrics" in result.stderr
    assert "no gang and no queue" in result.stderr
    assert "backoffLimit is now 66" in result.stderr


def test_pytorch_job_preserves_pythonunbuffered():
    assert Conversion(build_pytorch_job()).get_env("worker") == {"PYTHONUNBUFFERED": "1"}


@pytest.mark.parametrize(
    ("command", "expected_world_size"),
    [(("python", "spawn.py"), "12"), (("sh", "-c", "torchrun a.py $WORLD_SIZE"), "12"), (("torchrun", "a.py"), None)],
)
def test_world_size_counts_processes_when_command_can_read_it(command, expected_world_size):
    result = Conversion(build_pytorch_job(build_template(*command), nprocPerNode="4"), strict=False)
    assert result.get_env("worker").get("WORLD_SIZE") == expected_world_size


def test_tf_job_renames_master_and_configures_only_tensorflow_container():
    result = Conversion(*load_sample("tensorflow.yaml"))
    config = json.loads(result.pod_env["rank-chief-0"]["tensorflow"]["TF_CONFIG"])
    assert {role: len(peers) for role, peers in config["cluster"].items()} == {"ps": 2, "worker": 3, "chief": 1}
    assert "TF_CONFIG" not in result.pod_env["rank-chief-0"]["proxy"]
    assert result.get_job_spec("chief")["podFailurePolicy"]["rules"][-1]["onExitCodes"]["values"] == list(range(1, 128))


@pytest.mark.parametrize(("to", "leader"), [("jobs", "flow-worker-0.flow"), ("jobset", "flow-worker-0-0.flow")])
def test_jax_job_preserves_operator_env(to, leader):
    result = Conversion(*load_sample("jax.yaml"), to=to)
    assert result.get_env("worker") == {
        "PYTHONUNBUFFERED": "1",
        "COORDINATOR_ADDRESS": leader,
        "COORDINATOR_PORT": "7000",
        "NUM_PROCESSES": "3",
        "PROCESS_ID": "$(JAX_PROCESS_ID)",
    }
    assert [env["jax"]["JAX_COORDINATOR_ADDRESS"] for env in result.pod_env.values()] == [f"{leader}:7000"] * 3


def test_xgboost_job_preserves_operator_env():
    result = Conversion(*load_sample("xgboost.yaml"))
    assert result.get_env("worker") == {
        "PYTHONUNBUFFERED": "1",
        "MASTER_ADDR": "trees-master-0.trees",
        "MASTER_PORT": "9991",
        "WORLD_SIZE": "3",
        "RANK": "$(DMLC_TASK_ID)",
        "WORKER_PORT": "9991",
        "WORKER_ADDRS": "trees-worker-0.trees,trees-worker-1.trees",
    }
    assert result.pod_env["trees-worker-1"]["xgboost"]["DMLC_TASK_ID"] == "2"


def test_paddle_job_uses_parameter_servers_only_with_master():
    [job] = load_sample("paddle.yaml")
    assert Conversion(job).pod_env["oar-worker-1"]["paddle"]["PADDLE_MASTER"] == "oar-worker-0.oar:37777"
    replicas = job["spec"]["paddleReplicaSpecs"]
    replicas["Master"] = replicas["Worker"]
    result = Conversion(job)
    assert result.get_env("master")["PADDLE_SERVER_NUM"] == "1"
    assert result.get_env("worker")["PADDLE_TRAINER_NUM"] == "1"


def get_host_files(result, task="launcher"):
    [mount] = [mount for mount in result.get_container(task)["volumeMounts"] if mount["mountPath"] == "/etc/mpi"]
    [volume] = [volume for volume in result.get_pod_spec(task)["volumes"] if volume["name"] == mount["name"]]
    items = [*projection["items"] for source in volume["projected"]["sources"] for projection in source.values()]
    return {item["path"]: item.get("key") for item in items}


@pytest.mark.parametrize("to", TARGETS)
def test_mpi_job_preserves_host_files_and_worker_sshd(to):
    result = Conversion(*load_sample("mpi-v2beta1.yaml"), to=to)
    assert get_host_files(result) == {"hostfile": "hostfile", "discover_hosts.sh": None}
    assert result.get_container("worker")["command"][2].endswith("; exec /usr/sbin/sshd -De")
    assert result.get_plugins("worker") == {
        "mpi": ["--master=launcher", "--worker=worker", "--slots=4"],
        "svc": ["--disable-network-policy"],
    }
    expected = {"K_MPI_JOB_ROLE": "launcher", "NVIDIA_VISIBLE_DEVICES": "", "OMPI_MCA_orte_set_default_slots": "4"}
    assert expected.items() <= result.get_env("launcher").items()
    assert result.get_pod_spec("launcher")["restartPolicy"] == "OnFailure"
    assert result.get_job_spec("launcher")["backoffLimit"] == 6


def test_mpi_job_preserves_implementation_ssh_directory_port_and_launcher_as_worker():
    [job] = load_sample("mpi-v2beta1.yaml")
    job["spec"] |= {"mpiImplementation": "Intel", "runLauncherAsWorker": True, "sshAuthMountPath": "/home/me/.ssh"}
    job["spec"]["mpiReplicaSpecs"]["Worker"]["template"] = build_template("/usr/sbin/sshd", "-De", "-p", "2022")
    result = Conversion(job)
    assert get_host_files(result)["hostfile"] == "hydra-hosts"
    assert result.get_plugins("launcher")["ssh"] == ["--ssh-key-file-path=/home/me/.ssh"]
    assert "--port=2022" in result.get_plugins("launcher")["mpi"]
    hosts = result.pod_env["mesh-launcher-0"]["main"]["MPI_HOST"]
    assert hosts == "mesh-launcher-0.mesh,mesh-worker-0.mesh,mesh-worker-1.mesh"
    assert result.get_env("launcher")["I_MPI_PERHOST"] == "4"
    assert "NVIDIA_VISIBLE_DEVICES" not in result.get_env("launcher")


def test_mpi_launcher_does_not_wait_for_workers_when_ssh_directory_is_custom():
    [job] = load_sample("mpi-v2beta1.yaml")
    job["spec"]["sshAuthMountPath"] = "/tmp/ssh"
    assert "--wait-timeout=0" in Conversion(job).get_plugins("launcher")["mpi"]


def test_mpi_job_v1_replaces_kubectl_exec_with_sshd():
    [job] = load_sample("mpi-v1.yaml")
    result = Conversion(job)
    assert result.get_container("worker")["command"][2:] == [
        escape_variable_references(RUN_SSHD),
        "sh",
        "/root/.ssh/id_rsa",
        "2222",
    ]
    assert "need OpenSSH" in result.stderr
    replicas = job["spec"]["mpiReplicaSpecs"]
    replicas["Worker"]["template"] = build_template("prepare", "data")
    assert Conversion(job).get_container("worker")["command"][-3:] == ["ssh://localhost:2222", "prepare", "data"]
    replicas["Launcher"]["template"] = build_template("mpirun", "--mca", "plm_rsh_agent", "/etc/mpi/kubexec.sh")
    assert "/etc/mpi/kubexec.sh was provided by the operator" in get_refusal(job)
    replicas["Worker"]["template"] = build_template(securityContext={"runAsUser": 1000})
    assert "do not run as root" in get_refusal(job)


def test_train_job_patches_its_runtime():
    result = Conversion(*load_sample("train-torch.yaml"))
    assert list(result.objects) == ["elm-node"]
    expected = {"PET_NNODES": "3", "PET_NPROC_PER_NODE": "2", "PET_MASTER_PORT": "29500", "PET_NODE_RANK": "2"}
    assert expected.items() <= result.pod_env["elm-node-2"]["node"].items()
    container = result.get_container("node")
    assert container["image"] == "elm"
    assert container["command"][2] == "--log-to=elm-node-1.elm"
    assert container["resources"] == {"requests": {"memory": "1Gi", "cpu": "1500m"}}
    assert container["volumeMounts"] == [{"name": "data", "mountPath": "/data"}]
    assert result.get_env("node") == {
        "RATE": "0.1",
        "RUN": {"fieldRef": {"fieldPath": "metadata.labels['rankwire.io/job']"}},
    }
    assert result.get_job_spec("node")["activeDeadlineSeconds"] == 600


def test_train_job_preserves_hostnames_and_labels_as_jobset():
    stdout = Conversion(*load_sample("train-torch.yaml"), to="jobset").stdout
    assert "--log-to=elm-node-0-1.elm" in stdout
    assert "jobset.sigs.k8s.io/jobset-name" in stdout


@pytest.mark.parametrize(
    "overrides",
    [
        {"podSpecOverrides": [{"targetJobs": [{"name": "node"}], "serviceAccountName": "me"}]},
        {"podTemplateOverrides": [{"targetJobs": [{"name": "node"}], "spec": {"serviceAccountName": "me"}}]},
    ],
)
def test_train_job_applies_legacy_overrides(overrides):
    job, runtime = load_sample("train-torch.yaml")
    job["spec"] |= overrides
    assert Conversion(job, runtime).get_pod_spec("node")["serviceAccountName"] == "me"


@pytest.mark.parametrize(
    ("policy", "variable", "value"),
    [("jax", "JAX_COORDINATOR_ADDRESS", "elm-node-0.elm:29500"), ("xgboost", "DMLC_NUM_WORKER", "6")],
)
def test_train_job_plugin_follows_runtime_ml_policy(policy, variable, value):
    job, runtime = load_sample("train-torch.yaml")
    job["spec"]["trainer"] |= {"command": ["fit"], "resourcesPerNode": {"limits": {"nvidia.com/gpu": 2}}}
    runtime["spec"]["mlPolicy"] = {policy: {}}
    result = Conversion(job, runtime, strict=False)
    assert (result.pod_env["elm-node-1"]["node"] | result.get_env("node"))[variable] == value


@pytest.mark.parametrize("to", TARGETS)
def test_mpi_train_job_counts_launcher_as_node(to):
    result = Conversion(*load_sample("train-mpi.yaml"), to=to)
    assert result.get_plugins("node")["mpi"] == ["--master=", "--worker=launcher,node", "--slots=2", "--port=2222"]
    assert result.get_job_spec("node")["completions"] == 2
    assert get_host_files(result) == {"hostfile": "hostfile"}
    assert result.get_container("node")["resources"] == {"limits": {"nvidia.com/gpu": 2}}


def test_train_job_initializers_require_jobset():
    job, runtime = load_sample("train-torch.yaml")
    del job["metadata"]["labels"]
    job["spec"]["initializer"] = {"model": {"storageUri": "s3://models/a", "secretRef": {"name": "s3"}}}
    step = {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "model-initializer"}}
    replicated_jobs = runtime["spec"]["template"]["spec"]["replicatedJobs"]
    replicated_jobs[0]["dependsOn"] = [{"name": "fetch", "status": "Complete"}]
    replicated_jobs.insert(0, {"name": "fetch", "template": {"metadata": step, "spec": {"template": build_template()}}})
    result = Conversion(job, runtime, to="jobset")
    assert result.get_env("fetch") == {"STORAGE_URI": "s3://models/a"}
    assert result.get_container("fetch")["envFrom"] == [{"secretRef": {"name": "s3"}}]
    assert result.specs["elm"]["replicatedJobs"][1]["dependsOn"] == [{"name": "fetch", "status": "Complete"}]
    assert "starts once fetch is complete" in get_refusal(job, runtime)


def test_train_job_without_runtime_reports_kubectl_command():
    job, _ = load_sample("train-torch.yaml")
    kubectl_command = "`kubectl get clustertrainingruntime torch -o yaml"
    assert kubectl_command in get_refusal(job)
    result = Conversion(build_pytorch_job(), job)
    assert kubectl_command in result.stderr
    assert result.objects["elm"] == job


def test_volcano_job_preserves_plugins_and_policies_and_drops_ssh_key():
    result = Conversion(*load_sample("volcano-mpi.yaml"), to="jobset")
    assert result.pod_env["solve-launcher-0-0"]["main"]["MPI_HOST"] == "solve-node-0-0.solve,solve-node-0-1.solve"
    spec = result.specs["solve"]
    assert spec["successPolicy"]["targetReplicatedJobs"] == ["launcher"]
    assert spec["failurePolicy"] == {"maxRestarts": 999_999, "restartStrategy": "BlockingRecreate"}
    assert "claimName: meshes" in result.stdout
    assert "ssh-private-key" in result.stderr
    assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    "script", ["/usr/sbin/sshd; mpiexec --host $(cat /etc/volcano/worker.host) solve", "./solve.sh"]
)
def test_volcano_mpi_master_waits_for_workers(script):
    driver = build_volcano_task("driver", 1, script)
    result = Conversion(
        build_volcano_job(driver, build_volcano_task("worker", 2, "/usr/sbin/sshd -D"), plugins={"ssh": [], "svc": []})
    )
    assert result.get_plugins("driver")["mpi"] == ["--master=driver", "--worker=worker"]
    assert result.get_annotation("worker", "rankwire.io/ends-with") == "driver"


def test_volcano_ray_plugin_drops_replaced_command():
    head = {"name": "head", "replicas": 1, "template": build_template("sleep", container={"name": "head"})}
    assert "command" not in Conversion(build_volcano_job(head, plugins={"ray": []})).get_container("head")


def test_volcano_volume_claim_becomes_persistent_volume_claim():
    claim = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    result = Conversion(
        build_volcano_job(build_volcano_task("worker", 2), volumes=[{"mountPath": "/d", "volumeClaim": claim}])
    )
    assert result.specs["oak-volume-0"] == claim
    assert result.get_pod_spec("worker")["volumes"][0]["persistentVolumeClaim"] == {"claimName": "oak-volume-0"}


def test_volcano_job_is_refused_when_ascend_rank_table_is_mounted():
    task = build_volcano_task("worker", 2)
    task["template"]["spec"]["volumes"] = [{"name": "ranks", "configMap": {"name": "rings-config-oak"}}]
    assert "holds Ascend's rank table" in get_refusal(build_volcano_job(task))


def test_flyte_v0_task_has_master():
    env = Conversion(*load_sample("flyte-v0.json")).pod_env["flows-train-model-worker-1"]["pytorch"]
    assert env["RANK"] == "2"
    assert env["WORLD_SIZE"] == "3"
    assert env["EPOCHS"] == "3"


def test_elastic_flyte_v1_task_has_only_workers():
    result = Conversion(*load_sample("flyte-v1.json"))
    env = result.pod_env["flows-elastic-worker-1"]["pytorch"]
    assert env["PET_NNODES"] == "2:4"
    assert env["PET_NPROC_PER_NODE"] == "8"
    assert env["PET_MAX_RESTARTS"] == "0"
    assert result.get_container("worker")["resources"]["limits"] == {"nvidia.com/gpu": "8"}


@pytest.mark.parametrize(
    ("manifest", "expected_message"),
    [
        (
            build_object("RayService", "a", "ray.io/v1"),
            "RayService a: not converted: kind RayService is not supported, and still needs its operator",
        ),
        (build_object("MXJob", "a", "kubeflow.org/v1"), "MXJob a: not converted"),
        (
            build_object("AppWrapper", "a", "a.dev/v1", spec={"components": [build_pytorch_job()]}),
            "the embedded PyTorchJob",
        ),
        (build_object("Workflow", "a", "a.io/v1", spec={"manifest": "kind: TFJob\n"}), "the embedded TFJob"),
    ],
)
def test_unsupported_training_kind_passes_through_with_note(manifest, expected_message):
    result = run_convert(*load_sample("jax.yaml"), manifest)
    assert result.exit_code == 0
    assert expected_message in result.stderr
    assert f"kind: {manifest['kind']}" in result.stdout


@pytest.mark.parametrize(
    ("manifest", "expected_message"),
    [
        (build_object("Service", "a"), "contain no PyTorchJob"),
        (build_object("MPIJob", "a", "kubeflow.org/v1"), "spec.mpiReplicaSpecs is empty"),
        (build_object("MPIJob", "a", "kubeflow.org/v1alpha1"), "rewrite the MPIJob as v2beta1"),
        (build_object("TFJob", "a", "kubeflow.org/v1", spec={"tfReplicaSpecs": {"Worker": 3}}), "Worker is not a map"),
        (json.loads(json.dumps(load_sample("tensorflow.yaml")[0]).replace("PS", "Evaluator")), "one evaluator"),
        (build_pytorch_job(restart_policy="Sometimes"), "'Sometimes' is not a restartPolicy"),
    ],
)
def test_invalid_job_is_refused_without_output(manifest, expected_message):
    assert expected_message in get_refusal(manifest)


def test_jobset_conversion_is_refused_when_pod_name_is_too_long():
    job_at_limit = build_pytorch_job(metadata={"name": "n" * 46})
    job_over_limit = build_pytorch_job(metadata={"name": "n" * 47})
    assert run_convert(job_at_limit, to="jobset").exit_code == 0
    assert "shorten metadata.name by 1, or use --to jobs" in get_refusal(job_over_limit, to="jobset")
    assert run_convert(job_over_limit).exit_code == 0


@pytest.mark.parametrize(
    ("launcher", "worker"),
    [
        ("mpirun a", "sed -i 's/#Port 22/Port 3022/' /etc/ssh/sshd_config; /usr/sbin/sshd -D"),
        ("mpirun a", "/usr/sbin/sshd -Dep 3022"),
        ("mpirun -mca plm_rsh_args '-p 3022' a", "start"),
        ("horovodrun -np 2 -p 3022 python a.py", "start"),
    ],
)
def test_ssh_port_is_detected_in_launcher_or_worker_command(launcher, worker):
    [job] = load_sample("mpi-v2beta1.yaml")
    for replica, text in zip(job["spec"]["mpiReplicaSpecs"].values(), (launcher, worker), strict=True):
        replica["template"] = build_template("sh", "-c", text)
    assert "--port=3022" in Conversion(job).get_plugins("launcher")["mpi"]


def test_template_plugin_flags_override_generated_flags():
    template = build_template("torchrun", "--standalone", "sweep.py")
    assert "--launcher=none" in get_refusal(build_pytorch_job(template, nprocPerNode="2"))
    template["metadata"] = {"annotations": {"rankwire.io/plugins": "pytorch: [--launcher=none, --nproc-per-node 4]"}}
    result = Conversion(build_pytorch_job(template, nprocPerNode="2"))
    assert result.get_plugins("worker") == {"pytorch": ["--launcher=none", "--nproc-per-node=4"]}


@pytest.mark.parametrize(
    "script",
    [
        "python train.py",
        "# train.py spawns its own processes, so it needs no torchrun\npython train.py",
        "echo starting without torchrun; python train.py",
        "python train.py --note 'no torchrun here'",
    ],
)
def test_world_size_counts_processes_when_torchrun_is_not_invoked(script):
    result = Conversion(build_pytorch_job(build_script_template(script), nprocPerNode="2"), strict=False)
    assert result.get_env("worker").get("WORLD_SIZE") == "6"


def test_volcano_mpi_master_is_detected_when_worker_comment_names_mpirun():
    master = build_volcano_task("driver", 1, "mpirun solve")
    worker = build_volcano_task("worker", 2, "# mpirun connects to this server\n/usr/sbin/sshd -D")
    result = Conversion(build_volcano_job(master, worker, plugins={"ssh": [], "svc": []}))
    assert result.get_plugins("driver").get("mpi") == ["--master=driver", "--worker=worker"]


def test_volcano_flag_is_overridden_when_its_value_is_a_separate_item():
    task = build_volcano_task("worker", 2, "torchrun fit.py")
    task["template"]["metadata"] = {"annotations": {"rankwire.io/plugins": "pytorch: [--port=6000]"}}
    result = Conversion(build_volcano_job(task, plugins={"pytorch": ["--port", "5000"]}))
    assert result.get_plugins("worker")["pytorch"] == ["--port=6000"]
