from rankwire.cli.main import run

run()
