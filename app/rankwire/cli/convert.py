"""The `rankwire convert` command."""

from enum import StrEnum
from typing import Annotated

import typer

from rankwire.cli.explain import Files
from rankwire.cli.terminal import EXIT_PROBLEM, exit_with_error, print_diagnostic
lazy from rankwire.cli.files import read_documents, write_manifests
lazy from rankwire.convert.conversion import convert_documents
lazy from rankwire.convert.sources.registry import SOURCES


class Target(StrEnum):
    """The output format that `--to` selects."""

    JOBS = "jobs"
    JOBSET = "jobset"


def convert(
    files: Files,
    target: Annotated[Target, typer.Option("--to", help="A Job for each task, or one JobSet.")] = Target.JOBS,
    force: Annotated[
        bool, typer.Option("--force", help="Print a result that would hang or train incorrectly.")
    ] = False,
) -> None:
    """Print other systems' jobs as plain annotated workloads.

    Converts Kubeflow's PyTorchJob, TFJob, MPIJob, XGBoostJob, JAXJob and PaddleJob, a TrainJob with its runtime,
    RayJobs, Volcano Jobs and Flyte PyTorch tasks. Other objects pass through. Every rewrite is listed on standard
    error. Exits 1 with no output if a job cannot be converted, and 2 if a file cannot be read.
    """
    results = convert_documents(read_documents(files), to_jobset=target is Target.JOBSET)
    is_refused = any(result.refusal for result in results)
    is_force_required = not force and any(result.problems for result in results)
    for result in results:
        origin = result.document.origin
        if not is_refused and not is_force_required:
            for note in dict.fromkeys(result.notes):
                print_diagnostic("note", f"{origin}: {note}")
        for problem in dict.fromkeys(result.problems):
            print_diagnostic("warning" if force else "error", f"{origin}: {problem}")
        if result.refusal:
            print_diagnostic("error", f"{origin}: {result.refusal}")
    if is_refused:
        raise typer.Exit(EXIT_PROBLEM)
    if is_force_required:
        print_diagnostic("note", "--force prints the result anyway")
        raise typer.Exit(EXIT_PROBLEM)
    if not any(result.is_job for result in results):
        if any(result.has_missing_dependency for result in results):
            exit_with_error("no job was converted; pass the missing objects that the notes above name", EXIT_PROBLEM)
        *source_names, last_name = (source.name for source in SOURCES)
        exit_with_error(
            f"the input files contain no {', '.join(source_names)} or {last_name}; pass a file that contains one",
            EXIT_PROBLEM,
        )
    write_manifests([*result.manifests for result in results])
