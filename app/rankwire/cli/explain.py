"""`rankwire explain`."""

from pathlib import Path
from typing import Annotated

import typer

from rankwire.cli.terminal import EXIT_PROBLEM, Format, FormatOption, print_diagnostic
lazy from rankwire.cli.explanation.json_output import print_preview_json
lazy from rankwire.cli.explanation.text_output import print_preview_text
lazy from rankwire.cli.files import read_documents
lazy from rankwire.kube.version import parse_kube_version
lazy from rankwire.validation.preview import build_preview

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="YAML or JSON files; - is standard input.")]


def explain(
    files: Files,
    output: FormatOption = Format.TABLE,
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", help="The namespace of objects that have none.")
    ] = "default",
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 on warnings too, and on what cannot be checked.")
    ] = False,
    kube_version: Annotated[
        str | None, typer.Option(metavar="1.N", help="The cluster's version; by default, the oldest supported.")
    ] = None,
) -> None:
    """Show what each pod of these manifests would get.

    No cluster is needed. Exits 1 if anything would be refused, and 2 if a file cannot be read.
    """

    documents = read_documents(files)
    preview = build_preview(documents, namespace, parse_kube_version(kube_version or ""))
    if output is Format.JSON:
        print_preview_json(preview)
    else:
        print_preview_text(preview)
    for warning in preview.warnings:
        print_diagnostic("warning", warning)
    for refusal in preview.refusals:
        print_diagnostic("error", refusal)
    for unchecked in preview.unchecked:
        print_diagnostic("not checked", unchecked)
    if not (preview.jobs or preview.refusals or preview.unchecked):
        print_diagnostic(
            "note", "no pod in these files has a rankwire.io/ annotation" if documents else "there is nothing to check"
        )
    if preview.refusals or (strict and (preview.warnings or preview.unchecked or not documents)):
        raise typer.Exit(EXIT_PROBLEM)
