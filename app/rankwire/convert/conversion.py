"""The conversion pipeline: parse each job, rewrite stale references, emit manifests and preview their admission."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from rankwire.convert.admission import preview_admission
from rankwire.convert.emitters.jobs import emit_jobs, emit_merged_job
from rankwire.convert.emitters.jobset import emit_jobset
from rankwire.convert.inputs import InputIndex
from rankwire.convert.job import TrainingJob
from rankwire.convert.layout import Layout, OutputKind
from rankwire.convert.plugins import merge_user_plugins
from rankwire.convert.repairs import repair_template
from rankwire.convert.scheduling import preserve_scheduling
from rankwire.convert.sources.registry import SOURCES
from rankwire.convert.sources.source import MissingDependencyError
from rankwire.convert.stale.rewriter import StaleReferenceRewriter
from rankwire.convert.unconverted import describe_unconverted_object
from rankwire.kube.pod import Json
from rankwire.refusal import Refusal
from rankwire.validation.preview import Document

_EMITTERS: Mapping[OutputKind, Callable[[TrainingJob], list[Json]]] = {
    OutputKind.JOBS: emit_jobs,
    OutputKind.MERGED_JOB: emit_merged_job,
    OutputKind.JOBSET: emit_jobset,
}


@dataclass
class ConversionResult:
    """The output manifests and diagnostics for one input document."""

    document: Document
    manifests: list[Json]
    is_job: bool = False
    has_missing_dependency: bool = False
    notes: list[str] = field(default_factory=list)
    # Reasons why `manifests` would hang or train incorrectly.
    problems: list[str] = field(default_factory=list)
    # The error that prevented the conversion. `manifests` is not usable if this is set.
    refusal: str | None = None


def convert_documents(documents: Sequence[Document], *, to_jobset: bool) -> list[ConversionResult]:
    """Convert `documents` and return one result for each, in input order. Their manifests are mutated."""
    inputs = InputIndex(document.manifest for document in documents)
    results = [ConversionResult(document, [document.manifest]) for document in documents]
    job_results: list[tuple[ConversionResult, Layout]] = []
    for result in results:
        with _capture_refusal(result):
            if job := _parse_document(result, inputs):
                job_results.append((result, Layout(job, to_jobset=to_jobset)))
    rewriter = StaleReferenceRewriter([layout for _, layout in job_results], inputs)
    for result, layout in job_results:
        with _capture_refusal(result):
            result.manifests = _emit_manifests(layout, rewriter)
    for result in results:
        if job_results and result.manifests and not result.is_job:
            with _capture_refusal(result):
                rewriter.rewrite_passthrough_object(result.document.manifest, result.notes, result.problems)
    return results


@contextmanager
def _capture_refusal(result: ConversionResult) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        result.refusal = str(refusal)


def _parse_document(result: ConversionResult, inputs: InputIndex) -> TrainingJob | None:
    """Parse the document of `result` with the matching source. Return None if the document is not converted."""
    manifest = result.document.manifest
    for source in SOURCES:
        if source.is_job(manifest):
            try:
                job = source.parse_job(manifest, inputs)
            except MissingDependencyError as error:
                result.notes.append(f"{error}. The unconverted {source.name} still needs its operator")
                result.has_missing_dependency = True
                return None
            for task in job.tasks:
                repair_template(job, task)
                merge_user_plugins(task)
            result.is_job = True
            result.notes = job.notes
            result.problems = job.problems
            return job
        if source.is_inlined(manifest):
            result.manifests = []
            result.notes.append(
                f"the {manifest['kind']} is omitted from the output: only a {source.name} reads this kind, "
                "and its spec is copied into each converted job that references it"
            )
            return None
    if note := describe_unconverted_object(manifest):
        result.notes.append(note)
    return None


def _emit_manifests(layout: Layout, rewriter: StaleReferenceRewriter) -> list[Json]:
    job = layout.job
    is_merged = layout.output_kind is OutputKind.MERGED_JOB
    rewriter.rewrite_job(layout)
    preserve_scheduling(job, is_single_job=is_merged or sum(task.job_count for task in job.tasks) == 1)
    manifests = _EMITTERS[layout.output_kind](job)
    admission = preview_admission(manifests)
    job.notes += admission.warnings
    job.problems += [f"the result would be refused: {refusal}" for refusal in admission.refusals]
    # A merged Job has the first task's template, and admission gives its task the default name.
    tasks_by_name = {"worker": job.tasks[0]} if is_merged else {task.name: task for task in job.tasks}
    for name, task in tasks_by_name.items():
        if env_names := admission.env_names.get(name):
            rewriter.check_env(layout, task, env_names)
    return [*job.extra_objects, *manifests]
