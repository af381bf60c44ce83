"""The `rankwire` command."""

import contextlib
import io
import os
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any
lazy from importlib.metadata import version

import typer
from typer.core import TyperGroup

from rankwire.cli.controller import controller
from rankwire.cli.convert import convert
from rankwire.cli.explain import explain
from rankwire.cli.list_jobs import list_jobs
from rankwire.cli.logs import logs
from rankwire.cli.serve import serve
from rankwire.cli.stack import stack
from rankwire.cli.status import status
from rankwire.cli.terminal import EXIT_ERROR, print_diagnostic
from rankwire.cli.wait import wait
from rankwire.refusal import PluginLoadError

# The exit code that a shell reports after SIGPIPE.
_EXIT_BROKEN_PIPE = 141


class _CommandGroup(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Run the command, and exit 141 on a closed pipe. Typer would exit 1, which means a failed job here."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            _discard_output()
            sys.exit(_EXIT_BROKEN_PIPE)


app = typer.Typer(
    cls=_CommandGroup,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (explain, convert, list_jobs, status, logs, stack, wait, serve, controller):
    app.command(command.__name__.removesuffix("_jobs"))(command)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(f"rankwire {version('rankwire')}")
        raise typer.Exit


@app.callback()
def parse_global_options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Wire annotated Kubernetes pods into distributed training jobs."""


def run() -> None:
    """Run the console script, and report a plugin that cannot be loaded without a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    is_plugin = Path(sys.argv[0]).stem == "kubectl-rankwire"
    try:
        try:
            app(prog_name="kubectl rankwire" if is_plugin else "rankwire")
        finally:
            sys.stdout.flush()
    except (PluginLoadError, OSError) as error:
        with contextlib.suppress(OSError):
            print_diagnostic("error", str(error))
        _discard_output()
        sys.exit(EXIT_ERROR)


def complete_for_kubectl() -> None:
    """Print completions for kubectl, which passes the words after `kubectl rankwire` as arguments."""
    words = ["rankwire", *(sys.argv[1:] or [""])]
    os.environ.update(_RANKWIRE_COMPLETE="complete_bash", COMP_WORDS=shlex.join(words), COMP_CWORD=str(len(words) - 1))
    app(prog_name="rankwire")


def _discard_output() -> None:
    """Redirect output to /dev/null, because Python would flush its buffers at exit and print another error."""
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
