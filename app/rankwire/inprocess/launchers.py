"""The table of supported launchers: their spellings, and the flags that make them span a job's pods."""

from __future__ import annotations

from .launcher_model import FlagValues, Launcher, Options, World


def _split_names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ACCELERATE_MODES = _split_names("cpu multi_gpu tpu use_deepspeed use_fsdp use_megatron_lm")


def _build_accelerate_flags(world: World, options: Options) -> FlagValues:
    flags: FlagValues = {}
    if "num_machines" not in options:
        if world.process_count or "config_file" not in options:
            flags["--num_processes"] = world.pod_count * (world.process_count or 1)
        flags["--deepspeed_multinode_launcher"] = "standard"  # the default connects to other pods over SSH
    # With devices, accelerate detects the mode, or reads it from a config file that a flag would override.
    if not world.can_have_devices and _ACCELERATE_MODES.isdisjoint(options):
        # --cpu starts one process. --multi_gpu starts any number, and ACCELERATE_USE_CPU keeps them on CPUs.
        flags["--multi_gpu" if (world.process_count or 1) > 1 else "--cpu"] = True
    return flags


def _build_composer_flags(world: World, options: Options) -> FlagValues:
    user_count = options.get("nproc")
    if user_count is None:
        process_count = world.process_count or 1
    elif user_count.isdecimal() and len(user_count) < 10:
        process_count = int(user_count)
    else:
        return {}  # an unexpanded variable; the hook adds --world_size when the value is known
    return {"--nproc": process_count, "--world_size": world.pod_count * process_count}


def _has_custom_vllm_topology(options: Options) -> bool:
    backends = (options.get("distributed_executor_backend"), options.get("data_parallel_backend"))
    placement_options = _split_names("data_parallel_address data_parallel_rank data_parallel_start_rank")
    return "ray" in backends or "external_launcher" in backends or not placement_options.isdisjoint(options)


def _build_vllm_flags(world: World, options: Options) -> FlagValues:
    # In these modes every pod serves HTTP, and vLLM rejects --headless or ignores the mode.
    serving_modes = _split_names("data_parallel_hybrid_lb data_parallel_external_lb")
    return {"--headless": world.rank > 0 and serving_modes.isdisjoint(options)}


_TORCHRUN_SWITCHES = _split_names("standalone m module no_python run_path virtual_local_rank use_env")

# torchrun reads the PET_ variables, so it needs no flags.
TORCHRUN = Launcher(
    ("torchrun", "torch.distributed.run", "torch.distributed.launch"),
    count_flag="--nnodes",
    rank_flag="--node_rank",
    switches=_TORCHRUN_SWITCHES,
)
ACCELERATE = Launcher(
    (
        "accelerate launch",
        "accelerate-launch",
        "accelerate.commands.launch",
        "accelerate.commands.accelerate_cli launch",
    ),
    count_flag="--num_machines",
    rank_flag="--machine_rank",
    address_flag="--main_process_ip",
    port_flag="--main_process_port",
    switches=_ACCELERATE_MODES
    | _split_names(
        "q quiet m module no_python debug same_network enable_cpu_affinity use_parallelism_config downcast_bf16"
    )
    | _split_names(
        "dynamo_use_fullgraph dynamo_use_dynamic dynamo_use_regional_compilation fp8_use_autocast_during_eval"
    ),
    has_custom_topology=lambda options: "mpirun_hostfile" in options or "deepspeed_hostfile" in options,
    build_extra_flags=_build_accelerate_flags,
)
DEEPSPEED = Launcher(
    ("deepspeed", "deepspeed.launcher.runner"),
    count_flag="--num_nodes",
    rank_flag="--node_rank",
    address_flag="--master_addr",
    port_flag="--master_port",
    switches=_split_names(
        "module no_python no_local_rank no_ssh no_ssh_check force_multi save_pid bind_cores_to_rank q quiet"
    ),
    aliases={"H": "hostfile", "i": "include", "e": "exclude", "num_accelerators": "num_gpus"},
    has_custom_topology=lambda options: "no_ssh" not in options and ("hostfile" in options or "launcher" in options),
    # The host file determines the node count, and --num_nodes is mutually exclusive with --include and --exclude.
    build_extra_flags=lambda world, _: {
        "--num_nodes": False,
        "--hostfile": world.deepspeed_host_file,
        "--no_ssh": True,
    },
)
FABRIC = Launcher(
    ("fabric run", "fabric run model", "lightning run model"),
    count_flag="--num-nodes",
    rank_flag="--node-rank",
    address_flag="--main-address",
    port_flag="--main-port",
    options_follow_script=True,
    build_extra_flags=lambda world, options: (
        {"--devices": world.process_count or 1} if "num_nodes" not in options else {}
    ),
)
# `tune run` uses torchrun only if a torchrun flag is present, and then runs standalone unless an endpoint is set.
TUNE = Launcher(
    ("tune run",),
    count_flag="--nnodes",
    rank_flag="--node_rank",
    address_flag="--rdzv_endpoint",
    switches=_TORCHRUN_SWITCHES,
)
# Composer's WORLD_SIZE and --world_size count processes, so it has no flag for the pod count.
COMPOSER = Launcher(
    ("composer", "composer.cli.launcher"),
    rank_flag="--node_rank",
    address_flag="--master_addr",
    port_flag="--master_port",
    switches=_split_names("v verbose m module_mode c command_mode"),
    aliases={"n": "nproc"},
    has_custom_topology=lambda options: "world_size" in options or "base_rank" in options,
    build_extra_flags=_build_composer_flags,
)
# Axolotl and TRL take no flags. They start torchrun, plain Python, or Accelerate, to which the hook adds the flags.
AXOLOTL = Launcher(("axolotl train", "axolotl.cli.main train"), options_follow_script=True)
TRL = Launcher(
    tuple(f"trl {method}" for method in ("sft", "dpo", "grpo", "kto", "reward", "rloo")), options_follow_script=True
)
# LLaMA-Factory and ms-swift start torchrun with flags that they build from NNODES, NODE_RANK and MASTER_ADDR.
LLAMA_FACTORY = Launcher(("llamafactory-cli train",), options_follow_script=True)
SWIFT = Launcher(("swift sft", "swift pt", "swift rlhf"), options_follow_script=True)
VLLM = Launcher(
    ("vllm serve", "vllm.entrypoints.cli.main serve"),
    count_flag="--nnodes",
    rank_flag="--node-rank",
    address_flag="--master-addr",
    port_flag="--master-port",
    options_follow_script=True,
    model_comes_first=True,
    aliases={
        "n": "nnodes",
        "r": "node_rank",
        "dpa": "data_parallel_address",
        "dpb": "data_parallel_backend",
        "dpn": "data_parallel_rank",
        "dpr": "data_parallel_start_rank",
        "dpe": "data_parallel_external_lb",
        "dph": "data_parallel_hybrid_lb",
        "asc": "api_server_count",
    },
    has_custom_topology=_has_custom_vllm_topology,
    build_extra_flags=_build_vllm_flags,
)
# This module accepts the flags of `vllm serve`, but starts the API server even with --headless.
VLLM_API_SERVER = Launcher(
    ("vllm.entrypoints.openai.api_server",),
    options_follow_script=True,
    aliases=VLLM.aliases,
    has_custom_topology=_has_custom_vllm_topology,
)
SGLANG = Launcher(
    ("sglang serve", "sglang.launch_server"),
    count_flag="--nnodes",
    rank_flag="--node-rank",
    address_flag="--dist-init-addr",
    options_follow_script=True,
    model_comes_first=True,
    aliases={"nccl_init_addr": "dist_init_addr"},
)
MPIRUN = Launcher(
    ("mpirun", "mpiexec", "mpiexec.hydra", "mpirun.openmpi", "mpirun.mpich", "orterun", "prterun"),
    information_options=_split_names("h help V version info"),
)
HOROVODRUN = Launcher(
    ("horovodrun",),
    options_follow_script=True,
    aliases={"H": "hosts"},
    information_options=_split_names("h help v version cb check_build"),
)
RAY_START = Launcher(("ray start",), options_follow_script=True)

LAUNCHERS = (
    TORCHRUN,
    ACCELERATE,
    DEEPSPEED,
    FABRIC,
    TUNE,
    COMPOSER,
    AXOLOTL,
    TRL,
    LLAMA_FACTORY,
    SWIFT,
    VLLM,
    VLLM_API_SERVER,
    SGLANG,
    MPIRUN,
    HOROVODRUN,
    RAY_START,
)
LAUNCHERS_BY_SPELLING = {spelling: launcher for launcher in LAUNCHERS for spelling in launcher.spellings}
