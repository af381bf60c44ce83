"""The wrapper and the hook's start, in real interpreters."""

import ast
import subprocess

import pytest

from rankwire.plugins.hook_source import build_hook_source
from tests.inprocess.local_pod import LocalPod

PRINT_STATE = """\
import sitecustomize, sys
print(sitecustomize.OWNER, sys.path[1].rpartition("/")[2], "_rankwire_hook" in sys.modules)
"""


@pytest.mark.parametrize("command", ["python t.py", "sh run.sh", "./run.sh"])
def test_image_keeps_its_python_path_and_sitecustomize(tmp_path, python, write_files, command):
    write_files(
        {"t.py": PRINT_STATE, "run.sh": "#!/bin/sh\npython t.py", "image/sitecustomize.py": "OWNER = 'image'\n"}
    )
    result = LocalPod(tmp_path, python, command).run(PYTHONPATH=str(tmp_path / "image"))
    assert result.stderr == ""
    assert result.stdout == "image image True\n"


@pytest.fixture
def base_python(python):
    """Return the interpreter outside any virtual environment, which has a user site directory."""
    return python.resolve()


@pytest.mark.parametrize(
    "line",
    [
        "export PYTHONPATH=/src; $PYTHON t.py",
        "PYTHONPATH=. $PYTHON t.py",
        "unset PYTHONPATH; $PYTHON t.py",
        "PYTHONPATH=shadow:$PYTHONPATH $PYTHON t.py",
        "$PYTHON -E t.py",
        "PYTHONPATH=. $PYTHON parent.py",
    ],
)
def test_hook_loads_when_script_bypasses_python_path(tmp_path, base_python, write_files, line):
    write_files(
        {
            "run.sh": line,
            "t.py": "import sys\nprint('_rankwire_hook' in sys.modules)",
            "parent.py": "import subprocess, sys\nsubprocess.run([sys.executable, 't.py'])",
            "shadow/sitecustomize.py": "",
        }
    )
    result = LocalPod(tmp_path, base_python, "sh run.sh").run(PYTHON=str(base_python))
    assert result.stderr == ""
    assert result.stdout == "True\n"


def test_python_wrapper_of_unknown_program_survives_replaced_python_path(create_pod, write_files):
    write_files({"run": "#!/bin/sh\nPYTHONPATH=. python -c 'import _rankwire_hook'"})
    pod = create_pod("./run", plugins="pytorch, restart")
    pod.command = pod.command[pod.command.index("--") + 1 :]
    assert pod.run().returncode == 0


PRINT_USER_SITE = """\
import os, site, sys, sysconfig
print(sys.path, site.USER_BASE, site.USER_SITE, sysconfig.get_path("scripts", "posix_user"))
print(os.environ.get("PYTHONUSERBASE"))
"""


@pytest.mark.parametrize("prefix", ["", "PYTHONPATH=/src", "PYTHONNOUSERSITE=1"])
@pytest.mark.parametrize("user_base", [None, "base"])
def test_user_site_directory_is_same_as_without_hook(tmp_path, base_python, write_files, prefix, user_base):
    env = {"HOME": str(tmp_path), "PYTHON": str(base_python)}
    if user_base:
        env["PYTHONUSERBASE"] = str(tmp_path / user_base)
    user_site = subprocess.run([base_python, "-m", "site", "--user-site"], env=env, capture_output=True, text=True)
    directory = user_site.stdout.strip()
    write_files(
        {
            "run.sh": f"{prefix} $PYTHON t.py",
            "t.py": PRINT_USER_SITE,
            f"{directory}/editable.pth": str(tmp_path),
            f"{directory}/usercustomize.py": "print('usercustomize')",
        }
    )
    expected_output = LocalPod(tmp_path, base_python, "sh run.sh", plugins="env").run(**env).stdout
    result = LocalPod(tmp_path, base_python, "sh run.sh").run(**env)
    assert result.stderr == ""
    assert result.stdout == expected_output


def test_error_in_sitecustomize_of_image_is_still_printed(tmp_path, create_pod, write_files):
    write_files({"t.py": "", "image/sitecustomize.py": "import missing_package"})
    assert "missing_package" in create_pod("python t.py").run(PYTHONPATH=str(tmp_path / "image")).stderr


def test_process_that_does_not_train_loads_only_builtin_modules(tmp_path, python, write_files):
    write_files({"t.py": "import sys\nprint(*set(sys.modules) - set(sys.builtin_module_names))"})
    result, events = LocalPod(tmp_path, python, "python t.py").run_supervised()
    plain_output = subprocess.check_output([python, "t.py"], cwd=tmp_path, env={}, text=True)
    added_modules = set(result.stdout.split()) - set(plain_output.split())
    assert added_modules <= {"sitecustomize", "_rankwire_hook", "_rankwire_hook.bootstrap"}
    assert events == []


def test_every_module_of_bundle_loads(tmp_path, python, write_files):
    write_files({"t.py": "from _rankwire_hook import jax_hook, launch, torch_hook, torchrun_hook, xgboost_hook"})
    assert LocalPod(tmp_path, python, "python t.py").run().stderr == ""


def test_python_wrapper_passes_on_environment_and_signal_dispositions(create_pod, write_files):
    write_files({"t.py": "#!/bin/sh\ngrep SigIgn /proc/self/status; echo locale=$LC_CTYPE"})
    wrapped_output = create_pod("./t.py").run().stdout
    unwrapped_output = create_pod("./t.py", plugins="env").run().stdout
    assert "SigIgn" in wrapped_output
    assert wrapped_output == unwrapped_output


@pytest.mark.parametrize("command", ["./missing.py", "./missing"])
def test_missing_program_exits_with_127(create_pod, command):
    result = create_pod(command).run()
    assert result.returncode == 127
    assert command in result.stderr


def test_entry_module_has_no_syntax_that_python_2_lacks():
    constants = {"__name__": "constants"}
    exec(build_hook_source(), constants)
    nodes = [*ast.walk(ast.parse(source)) for source in (build_hook_source(), constants["WRAPPER_SOURCE"])]
    newer_nodes = (ast.JoinedStr, ast.AnnAssign, ast.NamedExpr, ast.Nonlocal)
    assert not any(isinstance(node, newer_nodes) for node in nodes)
    assert not any(getattr(node, "annotation", None) or getattr(node, "kwonlyargs", None) for node in nodes)


def test_framework_keeps_its_loader_and_imports_when_hook_cannot_patch_it(create_pod, write_files):
    script = "import jax\nprint(type(jax.__loader__).__name__, sorted(vars(jax.__loader__)))"
    write_files({"jax.py": "", "t.py": script})
    result = create_pod("python t.py", plugins="jax").run()
    assert result.stdout == "SourceFileLoader ['name', 'path']\n"
    assert "jax_hook.watch_gradients failed: AttributeError" in result.stderr
