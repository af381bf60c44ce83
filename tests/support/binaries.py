"""Executables from conda-forge for tests and benchmarks. Run as a script to print the path of each argument."""

import asyncio
import os
import platform
import sys
from pathlib import Path

lazy import rattler
lazy from rattler.exceptions import SolverError

_CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rankwire"

_CONTROL_PLANE_PACKAGES = ("kubernetes-server 1.34.*", "etcd")
_PACKAGES = {
    **dict.fromkeys(("etcd", "kube-apiserver", "kube-controller-manager"), _CONTROL_PLANE_PACKAGES),
    "kubectl": ("kubernetes-client 1.34.*",),
    "helm": ("kubernetes-helm 4.*",),
    "prometheus": ("prometheus",),
    "python3.8": ("python 3.8.*",),
    "wrk": ("wrk",),
    "opa": ("opa",),
}


class BuildUnavailableError(Exception):
    pass


def find_program(name, version=None):
    """Return the path of the executable `name` in $KUBEBUILDER_ASSETS or the cache, and install it if necessary.

    `version`, such as `1.31`, replaces the default version of the executable's package.
    """
    assets = os.environ.get("KUBEBUILDER_ASSETS")
    if assets and not version and Path(assets, name).exists():
        return Path(assets, name)
    package, *other_packages = _PACKAGES[name]
    if version:
        package = f"{package.split()[0]} {version}.*"
    prefix = _CACHE_DIRECTORY / package.replace(" ", "-").rstrip(".*")
    if not (prefix / ".done").exists():
        asyncio.run(_install_packages(name, [package, *other_packages], prefix))
        (prefix / ".done").touch()
    return prefix / "bin" / name


async def _install_packages(name, packages, prefix):
    try:
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    except SolverError:
        raise BuildUnavailableError(
            f"conda-forge has no build of {name} for {sys.platform} on {platform.machine()}; "
            f"set KUBEBUILDER_ASSETS to a directory that contains {name}"
        ) from None
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    print(*map(find_program, sys.argv[1:]), sep="\n")
