"""A script that starts from a standby sees what a cold start gives it, or starts cold with one log line."""

import contextlib
import os
import signal
import sys
from pathlib import Path

import pytest

from tests.supervisor.pods import Job, read_process_stat, wait_until
from tests.supervisor.standby_job import HookedJob

NOISY_PACKAGE = """
    import os, random, signal, sys, warnings

    HOME = os.environ.get("HF_HOME")
    UNSEEDED = random.Random()
    SEEDED = random.Random(5)
    STREAM = sys.stdout
    os.environ["SET_BY_PACKAGE"] = "1"
    signal.signal(signal.SIGUSR1, print)
    warnings.filterwarnings("ignore", "noisy")
    print("output of the import")
"""
PROBE_SCRIPT = """
    import os, signal, sys, warnings

    def describe_process():
        with open("/proc/self/cmdline") as command, open("/proc/self/comm") as name, open("/proc/self/status") as lines:
            return {
                "arguments": [sys.argv, getattr(sys, "orig_argv", None), command.read(), name.read(), str(sys.flags)],
                "variables": {name: value for name, value in os.environ.items() if name != "RANKWIRE_ATTEMPT"},
                "paths": [list(sys.path), os.getcwd(), __file__, sys.executable],
                "handlers": [str(signal.getsignal(number)) for number in range(1, 32)],
                "masks": [line for line in lines if line.startswith(("SigBlk", "SigIgn", "Umask"))],
                "streams": [
                    (repr(stream), stream.seekable(), stream.line_buffering, stream.write_through, stream.errors)
                    for stream in (sys.stdin, sys.stdout, sys.stderr)
                ],
                "descriptors": [os.readlink(f"/proc/self/fd/{fd}") for fd in (0, 1, 2, 7)],
                "modules": [name in sys.modules for name in ("noisy", "noisy.lazy", "torch")],
                "filters": str(warnings.filters),
                "priority": [os.nice(0), open("/proc/self/oom_score_adj").read()],
                "parent": open(f"/proc/{os.getppid()}/comm").read(),
            }

    print("output before the import")
    states = [describe_process()]
    os.environ["HF_HOME"] = "/models"
    import noisy
    states += [describe_process(), hasattr(noisy, "lazy")]
    import noisy.lazy, helper, random, training
    print("output after the import", file=noisy.STREAM, flush=True)
    unseeded = [random.random(), noisy.UNSEEDED.random()]
    random.seed(1)
    training.train(
        same=[states, noisy.HOME, noisy.SEEDED.random(), random.random(), sys.stdin.read(), helper.PID == os.getpid()],
        unseeded=unseeded,
    )
"""
# Like torchrun, it gives each worker a session, and kills the workers' groups.
LAUNCHER_SCRIPT = """
    import os, subprocess, sys, time
    import torch

    workers = [
        subprocess.Popen(
            [sys.executable, "train.py", f"--local_rank={rank}"],
            env=dict(os.environ, LOCAL_RANK=str(rank)),
            start_new_session=True,
        )
        for rank in range(2)
    ]
    with open(f"{os.environ['POD']}/worker-{os.environ['RANKWIRE_ATTEMPT']}", "w") as file:
        print(workers[0].pid, file=file)
    print("return code", workers[0].wait(), flush=True)
    time.sleep(600 * (os.environ["RANKWIRE_ATTEMPT"] != "0"))
    sys.exit(1)
"""
WORKER_SCRIPT = """
    import os, random, signal, subprocess, sys
    import training

    signal.signal(signal.SIGUSR1, lambda *_: sys.exit(42))
    child = subprocess.Popen(["sleep", "600"])
    training.train(arguments=sys.argv[1:], child_pid=child.pid, number=random.random())
"""
PLAIN_SCRIPT = "import package, training; training.train(value=package.VALUE)"


@pytest.fixture
def create_hooked_job(create_job):
    def create(files, packages=(), command="exec python3.8 train.py"):
        return HookedJob(create_job(1, command, has_standbys=True), files, packages)

    return create


def is_running(pid):
    return read_process_stat(pid).state not in ("", "Z")


def find_standby_pids(job):
    def is_standby(pid):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{pid}/cmdline").read_bytes() == b"rankwire-standby\0"

    return list(filter(is_standby, job.pod.list_pids()))


@pytest.mark.parametrize(("version", "arguments"), [("oldest", "-u -m train"), ("newest", "-X utf8 train.py")])
def test_warm_start_equals_cold_start(tmp_path, require_program, version, arguments):
    python = require_program("python3.8") if version == "oldest" else sys.executable
    command = f"umask 027; trap '' HUP; {python} {arguments} 'a b' '' <helper.py 7>>log; exit $?"
    files = {"train.py": PROBE_SCRIPT, "helper.py": "import os; PID = os.getpid()"}
    with Job(tmp_path, python, 1, command, has_standbys=True) as local_job:
        job = HookedJob(local_job, files, {"noisy/__init__.py": NOISY_PACKAGE, "noisy/lazy.py": ""})
        cold, warm = job.run_two_attempts()
        job.crash_attempt()
        second_warm = job.read_result()
        assert [result["is_warm"] for result in (cold, warm, second_warm)] == [False, True, True]
        assert warm["same"] == cold["same"]
        assert len({*cold["unseeded"], *warm["unseeded"], *second_warm["unseeded"]}) == 6
        expected_output = "output before the import\noutput of the import\noutput after the import\n"
        wait_until(lambda: job.pod.read_file("out") == 3 * expected_output)
        cold_failure, warm_failure = (event.failure for event in job.pod.read_events())
        assert warm_failure.exit_code == cold_failure.exit_code == 1
        tracebacks = [text.partition("rankwire:")[0] for text in job.pod.read_file("err").split("Traceback")[1:]]
        assert tracebacks[0] == tracebacks[1]


@pytest.mark.parametrize(
    ("send_signal", "signal_number", "expected_code", "should_child_survive"),
    [
        (os.kill, signal.SIGUSR1, 42, True),
        (os.killpg, signal.SIGTERM, -15, False),
        (os.killpg, signal.SIGKILL, -9, False),
    ],
)
def test_launcher_controls_released_workers(
    create_hooked_job, send_signal, signal_number, expected_code, should_child_survive
):
    job = create_hooked_job({"launch.py": LAUNCHER_SCRIPT, "train.py": WORKER_SCRIPT}, command="python3.8 launch.py")
    job.start_pods()
    job.read_result(1)
    job.wait_for_standbys(2)
    job.crash_attempt()
    results = [job.read_result(0), job.read_result(1)]
    assert [result["is_warm"] for result in results] == [True, True]
    assert [result["arguments"] for result in results] == [["--local_rank=0"], ["--local_rank=1"]]
    assert results[0]["number"] != results[1]["number"]
    send_signal(int(wait_until(lambda: job.pod.read_file("worker-1"))), signal_number)
    job.job.wait_for_output(f"return code {expected_code}")
    wait_until(lambda: not is_running(results[0]["pid"]))
    wait_until(lambda: is_running(results[0]["child_pid"]) == should_child_survive)
    job.pod.process.terminate()
    job.pod.wait_for_exit()
    wait_until(lambda: not job.pod.list_pids())


@pytest.mark.parametrize(
    ("package", "prologue", "expected_reason"),
    [
        ("VALUE = os.environ['RANKWIRE_ATTEMPT']", "", "it reads RANKWIRE_ATTEMPT"),
        ("VALUE = os.environ['OUT']", "os.environ['OUT'] = str(os.getpid())", "it reads OUT"),
        ("VALUE = os.getlogin is int", "os.getlogin = int", "os.getlogin is replaced before it"),
        ("VALUE = os.linesep", "os.linesep = 'x'", "os.linesep is assigned before it"),
        ("VALUE = random.random()", "random.seed(0)", "it uses the global random generator of random"),
        ("VALUE = threading.Timer(0.5, int).start()", "", "it starts a thread"),
        ("VALUE = socket.create_server(('127.0.0.1', 0)).close()", "", "it opens a connection"),
        ("VALUE = 0; log = open('log', 'w')", "", "/log open"),
        ("import torch._C; VALUE = torch._C._cuda_init()", "", "it initializes a device (CUDA)"),
        ("from helper import VALUE", "", "it imports helper, which is not an installed package"),
    ],
)
def test_import_that_cannot_run_early_starts_cold(create_hooked_job, package, prologue, expected_reason):
    files = {"train.py": f"import os, random\n{prologue}\n{PLAIN_SCRIPT}", "helper.py": "VALUE = 0"}
    packages = {"package.py": f"import os, random, socket, threading\n{package}", "torch/_C.py": "_cuda_init = int"}
    job = create_hooked_job(files, packages)
    _, result = job.run_two_attempts()
    assert not result["is_warm"]
    [line] = job.list_log_lines("cold start")
    assert expected_reason in line


@pytest.mark.parametrize(
    ("files", "expected_reason"),
    [
        ({"train.py": f"import os; os.environ['VALUE'] = 'new'; {PLAIN_SCRIPT}"}, "train.py has changed"),
        ({"site-packages/package.py": "VALUE = 'new'"}, "package.py has changed"),
        ({"package.py": "VALUE = 'new'"}, "have their own module package"),
        ({"variables": "export VALUE=new"}, "the variable VALUE differs"),
    ],
)
def test_change_between_attempts_starts_cold_once(create_hooked_job, files, expected_reason):
    job = create_hooked_job(
        {"train.py": PLAIN_SCRIPT, "variables": ""},
        {"package.py": "import os; VALUE = os.environ.get('VALUE')"},
        command=". ./variables; python3.8 train.py",
    )
    _, result = job.run_two_attempts(lambda: job.write_files(files))
    assert result["value"] == "new"
    job.wait_for_standbys(2)
    job.crash_attempt()
    assert job.read_result()["is_warm"]
    [line] = job.list_log_lines("cold start")
    assert expected_reason in line


def test_variable_that_the_script_sets_only_after_a_restart_is_honored(create_hooked_job):
    script = f"import os\nif os.environ['RANKWIRE_ATTEMPT'] == '1': os.environ['VALUE'] = 'new'\n{PLAIN_SCRIPT}"
    job = create_hooked_job({"train.py": script}, {"package.py": "import os; VALUE = os.environ.get('VALUE')"})
    _, result = job.run_two_attempts()
    assert result["value"] == "new"
    [line] = job.list_log_lines("cold start")
    assert "the variable VALUE differs at the import of package" in line


def test_package_that_reads_the_local_rank_is_imported_by_each_worker(create_hooked_job):
    files = {"launch.py": LAUNCHER_SCRIPT, "train.py": "import training, package; training.train(value=package.VALUE)"}
    job = create_hooked_job(files, {"package.py": "import os; VALUE = os.environ['LOCAL_RANK']"}, "python3.8 launch.py")
    job.start_pods()
    job.wait_for_standbys(2)
    job.crash_attempt()
    assert [job.read_result(rank)["value"] for rank in (0, 1)] == ["0", "1"]


def test_attribute_that_a_lazy_package_has_cached_still_imports_its_module(create_hooked_job):
    lazy_package = """
        def __getattr__(name):
            if name != "Model":
                raise AttributeError(name)
            global Model
            from .model import Model
            return Model
    """
    packages = {"lazy/__init__.py": lazy_package, "lazy/model.py": "class Model: pass\nimport lazy; lazy.Model"}
    script = "import sys, training, lazy; training.train(is_loaded=lazy.Model.__module__ in sys.modules)"
    _, result = create_hooked_job({"train.py": script}, packages).run_two_attempts()
    assert result["is_warm"]
    assert result["is_loaded"]


@pytest.mark.parametrize(("query", "expected_count"), [("return 8", 8), ("raise OSError", 0)])
def test_import_may_count_devices(create_hooked_job, query, expected_count):
    package = """
        import torch._C
        try:
            VALUE = torch._C._cuda_getDeviceCount()
        except OSError:
            VALUE = 0
    """
    packages = {"package.py": package, "torch/_C.py": f"def _cuda_getDeviceCount(): {query}"}
    _, result = create_hooked_job({"train.py": PLAIN_SCRIPT}, packages).run_two_attempts()
    assert result["is_warm"]
    assert result["value"] == expected_count


def test_dead_standby_starts_cold(create_hooked_job):
    def kill_standby():
        os.killpg(os.getpgid(find_standby_pids(job)[0]), signal.SIGKILL)
        wait_until(lambda: not list(job.pod.directory.glob("standby/*.socket")))

    job = create_hooked_job({"train.py": PLAIN_SCRIPT}, {"package.py": "VALUE = 0"})
    job.run_two_attempts(kill_standby)
    assert job.list_log_lines("cold start") == ["rankwire: cold start of train.py: its standby has died"]


def test_standby_that_is_not_ready_starts_cold(create_hooked_job):
    package = "import time; VALUE = time.sleep(600 * ('standby' in open('/proc/self/cmdline').read()))"
    job = create_hooked_job({"train.py": PLAIN_SCRIPT}, {"package.py": package})
    job.start_pods()
    wait_until(lambda: find_standby_pids(job))
    job.crash_attempt()
    job.read_result()
    assert job.list_log_lines("cold start") == ["rankwire: cold start of train.py: its standby is not ready"]


def test_standby_gives_up_its_memory_when_the_container_is_short(create_hooked_job):
    def use_memory():
        job.write_files({"cgroup/memory.current": str(8100 * 2**20)})
        wait_until(lambda: not find_standby_pids(job))

    files = {"train.py": PLAIN_SCRIPT, "cgroup/memory.max": str(8192 * 2**20), "cgroup/memory.current": "0"}
    job = create_hooked_job(files, {"package.py": "VALUE = 0"})
    job.edit_supervisor("standby_cgroup.py", "/sys/fs/cgroup", f"{job.directory}/cgroup")
    job.run_two_attempts(use_memory)
    [line] = job.list_log_lines("cold start")
    assert "memory is short (92 MiB available, 819 MiB needed)" in line
