from typer.testing import CliRunner

from rankwire.cli.main import app


def run_cli(*arguments, stdin=None):
    """Run the CLI in this process. An uncaught exception, which a user would see as a traceback, fails the test."""
    return CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
