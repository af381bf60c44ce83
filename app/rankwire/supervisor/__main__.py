"""Entry point for `python3 DIRECTORY CONFIG -- COMMAND...`. DIRECTORY holds this package and can have any name."""

import importlib
import os
import sys

if sys.version_info < (3, 8):  # noqa: UP036  (the image's Python may be older)
    sys.exit(
        "rankwire: python3 in this image is version " + sys.version.split()[0] + ", but the restart plugin "
        "needs Python 3.8 or newer; upgrade python3 in the image"
    )

directory = os.path.dirname(os.path.abspath(__file__))
parent_directory, package_name = os.path.split(directory)
sys.path = [*(path for path in sys.path if os.path.abspath(path) != directory), parent_directory]
if sys.argv[1] == "--stacks":  # `stacks.STACKS_ARGUMENT`; PID 1 imports as little as possible before its fork
    importlib.import_module(package_name + ".stack_printer").print_stacks(*sys.argv[2:])
else:
    importlib.import_module(package_name + ".init_process").fork_supervisor()
    importlib.import_module(package_name + ".main").main(sys.argv[1], sys.argv[3:])
