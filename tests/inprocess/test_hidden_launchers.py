"""Launchers that admission cannot see, as stubs that print their arguments. tests/e2e runs the real ones."""

import socket

import pytest

from tests.admission.pods import build_gpu_resources, get_command_words, get_main_container

PRINT_ARGUMENTS = "#!/usr/bin/env python\nimport sys\nprint(*sys.argv[1:])\n"
ACCELERATE_FLAGS = (
    "--num_machines=2 --machine_rank=1 --main_process_ip=a-0.a --main_process_port=23456 --num_processes=2 "
    "--deepspeed_multinode_launcher=standard --cpu"
)


@pytest.fixture
def run_hidden(create_pod, write_files):
    """Return a function that runs `line` from a script file, with `stub` as its first word."""

    def run_line(line, stub=PRINT_ARGUMENTS, resources=(), **options):
        write_files({"run.sh": f"./{line}", line.split()[0]: stub})
        return create_pod({"command": ["sh", "run.sh"], **dict(resources)}, **options).run()

    return run_line


@pytest.mark.parametrize("resources", [{}, build_gpu_resources(4)], ids=["cpu", "gpu"])
@pytest.mark.parametrize(
    "line",
    [
        "accelerate launch t.py --num_machines 1",
        "accelerate launch --main_process_port 1 --use_fsdp t.py",
        "accelerate-launch t.py",
        "accelerate config default",
        "composer t.py",
        "composer -n 2 t.py",
        "fabric run t.py",
        "fabric run model t.py --devices 2",
        "tune run recipe --config c",
        "torchrun t.py",
        "deepspeed --hostfile mine t.py",
    ],
)
def test_hidden_launcher_gets_same_flags_as_visible_one(run_hidden, line, resources):
    visible_words = get_command_words(get_main_container({"command": line.split(), **resources}))
    result = run_hidden(line, resources=resources)
    assert result.stderr == ""
    assert result.stdout.split() == visible_words[1:]


def test_composer_world_size_counts_processes(run_hidden):
    expected = "--node_rank=1 --master_addr=a-0.a --master_port=23456 --nproc=4 --world_size=8 t.py\n"
    assert run_hidden("composer t.py", resources=build_gpu_resources(4)).stdout == expected


@pytest.mark.parametrize("program", ["accelerate launch", "composer", "deepspeed", "fabric run", "tune run"])
def test_visible_launcher_gets_no_flag_twice(create_pod, write_files, program):
    write_files({program.split()[0]: PRINT_ARGUMENTS})
    pod = create_pod(f"./{program} t.py")
    printed_words = pod.run().stdout.split()
    assert printed_words == pod.command[pod.command.index(f"./{program.split()[0]}") + 1 :]


@pytest.mark.parametrize("option", ["-m ", "-um", "-u -m "])
def test_launcher_module_gets_flags_once(create_pod, write_files, option):
    write_files(
        {"run.sh": f"python {option}accelerate.commands.launch t.py", "accelerate/commands/launch.py": PRINT_ARGUMENTS}
    )
    assert create_pod("sh run.sh").run().stdout == f"{ACCELERATE_FLAGS} t.py\n"


def test_accelerate_gets_flags_when_another_tool_calls_its_parser(create_pod, write_files):
    parser_stub = (
        "import types\n"
        "def launch_command_parser(): return types.SimpleNamespace(parse_args=lambda args, namespace: print(*args))"
    )
    script = (
        "from accelerate.commands.launch import launch_command_parser\nlaunch_command_parser().parse_args(['t.py'])"
    )
    write_files({"accelerate/commands/launch.py": parser_stub, "tool.py": script})
    assert create_pod("python tool.py").run().stdout == f"{ACCELERATE_FLAGS} t.py\n"


def test_hidden_deepspeed_gets_readable_host_file(run_hidden):
    stub = "#!/usr/bin/env python\nimport sys\nprint(open(sys.argv[4].partition('=')[2]).read(), sys.argv[5], sep='')"
    result = run_hidden("deepspeed t.py", stub, build_gpu_resources(4))
    assert result.stdout == "pod-0 slots=4\npod-1 slots=4\n--no_ssh\n"


def test_hidden_launcher_is_unchanged_when_launcher_flag_is_none(run_hidden):
    assert run_hidden("accelerate launch t.py", plugins="pytorch: --launcher=none").stdout == "launch t.py\n"


def test_hidden_tune_gets_range_of_elastic_job(run_hidden):
    assert run_hidden("tune run recipe", elastic="2:4").stdout == "run --nnodes=2:4 recipe\n"


@pytest.mark.parametrize("line", ["torchrun --nnodes=1 t.py", "accelerate launch --num_machines 1 t.py"])
def test_step_with_count_of_one_stays_in_its_pod(run_hidden, line):
    stub = "#!/usr/bin/env python\nimport os\nos.system('echo $PET_NNODES $PET_NODE_RANK $PET_MASTER_ADDR')"
    assert run_hidden(line, stub).stdout == "1 0 127.0.0.1\n"


def test_standalone_that_would_hang_fails_with_fix(run_hidden):
    result = run_hidden("torchrun --standalone t.py")
    assert result.returncode == 78
    assert "remove --standalone from the arguments of torchrun" in result.stderr


@pytest.mark.parametrize(
    ("host", "expected_conf"),
    [(socket.gethostname().partition(".")[0], "read_timeout=600,is_host=1"), ("other-pod", "read_timeout=600")],
    ids=["this pod", "another pod"],
)
def test_pod_that_endpoint_names_hosts_c10d_rendezvous(run_hidden, host, expected_conf):
    stub = "#!/usr/bin/env python\nimport os\nprint(os.environ['PET_RDZV_CONF'])\n"
    result = run_hidden(f"torchrun --rdzv_backend=c10d --rdzv_endpoint={host}.a:29400 t.py", stub)
    assert result.stdout.strip() == expected_conf
