# rankwire's mutation for the benchmark's Jobs, with none of its checks.
# The hook's source comes from `data.hook`. The record of changes is omitted, because Rego has no CRC-32.
# Owners come from `data.jobs`, loaded beforehand, so OPA never waits for the API server.
package system

pod := input.request.object

annotations := pod.metadata.annotations

index := to_number(annotations["batch.kubernetes.io/job-completion-index"])

owner := pod.metadata.ownerReferences[0].name

declared := annotations["rankwire.io/tasks"]

job := trim_suffix(owner, "-worker") if declared

else := owner

sizes := {pair[0]: to_number(pair[1]) | some task in split(declared, ","); pair := split(task, "=")} if declared

else := {"worker": data.jobs[input.request.namespace][owner].completions}

prefix(task) := concat("-", [job, task]) if declared

else := job

address(task, i) := sprintf("%s-%d.%s", [prefix(task), i, job])

peers(task) := concat(",", [sprintf("\"%s-%d.%s:2222\"", [start, i, job]) |
	start := prefix(task)
	some i in numbers.range(0, sizes[task] - 1)
])

masters := object.get(sizes, "master", 0)

leader := address("master", 0) if masters > 0

else := address("worker", 0)

shared := [["TF_CONFIG", config]] if {
	annotations["rankwire.io/plugins"] == "tensorflow"
	cluster := [sprintf("\"%s\":[%s]", [task, peers(task)]) | some task in ["ps", "worker", "chief"]; sizes[task]]
	config := sprintf("{\"cluster\":{%s},\"task\":{\"type\":\"worker\",\"index\":%d}}", [concat(",", cluster), index])
} else := [
	["PET_NNODES", annotations["rankwire.io/elastic"]],
	["PET_RDZV_BACKEND", "c10d"],
	["PET_RDZV_ENDPOINT", concat(":", [leader, "23456"])],
	["PET_RDZV_ID", concat(".", [input.request.namespace, job])],
	["PET_MAX_RESTARTS", "3"],
	["TORCH_DISABLE_SHARE_RDZV_TCP_STORE", "1"],
	["PET_RDZV_CONF", sprintf("is_host=%d,read_timeout=600", [to_number(index == 0)])],
	["PET_LOCAL_ADDR", address("worker", index)],
] if {
	annotations["rankwire.io/elastic"]
} else := [
	["MASTER_ADDR", leader], ["PET_MASTER_ADDR", leader], ["MASTER_PORT", "23456"], ["PET_MASTER_PORT", "23456"],
	["WORLD_SIZE", world], ["PET_NNODES", world], ["NNODES", world], ["PL_TRAINER_NUM_NODES", world],
	["LT_NUM_NODES", world], ["RANK", rank], ["NODE_RANK", rank], ["PET_NODE_RANK", rank],
] if {
	world := format_int(masters + sizes.worker, 10)
	rank := format_int(masters + index, 10)
}

container_env(container) := shared if annotations["rankwire.io/plugins"] == "tensorflow"

else := array.concat(shared, [["PET_NPROC_PER_NODE", gpus(container)], ["PL_TRAINER_STRATEGY", "ddp"]]) if {
	annotations["rankwire.io/elastic"]
} else := array.concat(shared, [["PET_NPROC_PER_NODE", gpus(container)], ["NPROC_PER_NODE", gpus(container)]])

gpus(container) := container.resources.limits["nvidia.com/gpu"]

has_hook if annotations["rankwire.io/plugins"] == "pytorch"

has_hook if annotations["rankwire.io/elastic"]

main_container := pod.spec.containers[0]

device_settings := sprintf("process_count=%s,can_have_devices=1", [gpus(main_container)])

hook_settings := sprintf("pod_count=%s,%s,max_pod_count=%s", [limits[0], device_settings, limits[1]]) if {
	limits := split(annotations["rankwire.io/elastic"], ":")
} else := sprintf("pod_count=%d,%s", [masters + sizes.worker, device_settings])

hook_env(container_index) := [["RANKWIRE_HOOK_PYTORCH", hook_settings]] if {
	container_index == 0
	has_hook
} else := []

hook := [
	{"op": "add", "path": "/metadata/annotations/files.rankwire.io~1hook", "value": data.hook.source},
	{"op": "add", "path": "/spec/volumes/-", "value": data.hook.volume},
	{"op": "add", "path": "/spec/containers/0/volumeMounts/-", "value": data.hook.mount},
	{"op": "add", "path": "/spec/containers/0/command", "value": array.concat(data.hook.wrapper, main_container.command)},
] if has_hook

else := []

env := [{"op": "add", "path": path, "value": {"name": pair[0], "value": pair[1]}} |
	some container_index, container in pod.spec.containers
	path := sprintf("/spec/containers/%d/env/0", [container_index])
	own := {entry.name | some entry in container.env}
	some pair in array.reverse(array.concat(container_env(container), hook_env(container_index)))
	not pair[0] in own
]

identity := [
	{"op": "add", "path": "/metadata/annotations/kubectl.kubernetes.io~1default-container", "value": main_container.name},
	{"op": "add", "path": "/spec/subdomain", "value": job},
	{"op": "add", "path": "/metadata/labels/rankwire.io~1job", "value": job},
	{"op": "add", "path": "/metadata/labels/rankwire.io~1task", "value": "worker"},
	{"op": "add", "path": "/metadata/labels/rankwire.io~1index", "value": format_int(index, 10)},
	{"op": "add", "path": "/metadata/labels/rankwire.io~1subdomain", "value": job},
]

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": {
		"uid": input.request.uid,
		"allowed": true,
		"patchType": "JSONPatch",
		"patch": base64.encode(json.marshal(array.concat(array.concat(identity, env), hook))),
	},
}
