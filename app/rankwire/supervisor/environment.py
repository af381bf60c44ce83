"""The container's original environment, which the command inherits."""

from __future__ import annotations

import contextlib
import os


def read_original_environment() -> dict[bytes, bytes]:
    """Return the environment without the changes that Python and a pyenv shim made when the supervisor started."""
    with open("/proc/self/environ", "rb") as file:  # Python adds LC_CTYPE to os.environ
        env = dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0") if b"=" in entry[1:])
    if all(name in env for name in (b"PYENV_ROOT", b"PYENV_DIR", b"PYENV_HOOK_PATH")):
        _revert_pyenv_shim(env)
    return env


def _revert_pyenv_shim(env: dict[bytes, bytes]) -> None:
    """Remove the shim's selection of a Python version, which would override a script's `.python-version`."""
    root = env[b"PYENV_ROOT"].rstrip(b"/")
    if env.get(b"PYENV_VERSION") == _read_selected_versions(root, env[b"PYENV_DIR"]):
        del env[b"PYENV_VERSION"]
    del env[b"PYENV_DIR"]
    del env[b"PYENV_HOOK_PATH"]
    for name in [name for name in env if name.startswith(b"_PYENV_")]:
        del env[name]
    # The shim prepends the version's directory, `libexec` and the plugins' directories, in that order.
    directories = env.get(b"PATH", b"").split(b":")
    if root + b"/libexec" in directories[:2]:
        del directories[: directories.index(root + b"/libexec") + 1]
        while directories and directories[0].startswith(root + b"/plugins/"):
            del directories[0]
        env[b"PATH"] = b":".join(directories)


def _read_selected_versions(root: bytes, directory: bytes) -> bytes:
    """Return the value that the shim gives to PYENV_VERSION in `directory` if the container does not set it."""
    parts = directory.split(b"/")
    paths = [b"/".join((*parts[:length], b".python-version")) for length in range(len(parts), 0, -1)]
    for path in (*paths, os.path.join(root, b"version")):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            return b":".join(file.read().split())
    return b"system"
