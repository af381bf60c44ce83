"""Fuzz targets, which assert the invariants that hold for any input, and their seeds."""

import asyncio
import base64
import contextlib
import io
import json
import tempfile
from pathlib import Path

import jsonpatch
import msgspec
import typer

from rankwire.cli.convert import Target, convert
from rankwire.cli.explain import explain
from rankwire.cli.terminal import Format
from rankwire.kube.version import OLDEST_VERSION
from rankwire.webhook.lookups import ObjectLookup
from rankwire.webhook.mutate import mutate
from rankwire.webhook.review import InvalidReviewError
from rankwire.webhook.validate import validate
from tests.support.admission import build_pods, build_review
from tests.support.api import ROOT, load_manifests
from tests.support.cases import CASES, create_case_objects
from tests.support.manifests import (
    build_annotations,
    build_job,
    build_jobset,
    build_manifest,
    build_template,
    build_volcano_job,
)

KEYS = list(build_annotations(plugins=0, tasks=0, elastic=0, flyte_task=0, containers=0, job=0, task=0, index=0))
MAX_REFUSAL_LENGTH = 2000

_run_coroutine = asyncio.new_event_loop().run_until_complete
_MPI = build_annotations(plugins="mpi")
_JOBSET = build_jobset("a", worker=(2, build_job()))
_VOLCANO = build_volcano_job("a", master=(1, build_template(_MPI)), worker=(2, build_template(_MPI)))
_OWNER = build_job() | {"spec": build_job()["spec"] | _JOBSET["spec"] | _VOLCANO["spec"]}


class AnyOwner:
    async def get(self, key, *, fresh=False):
        return msgspec.convert(_OWNER, key.target_type)


def assert_valid_response(body, result):
    response = json.loads(result.body)["response"]
    assert len(result.reason) < MAX_REFUSAL_LENGTH
    assert result.reason.isprintable()
    if "patch" in response:
        patch = json.loads(base64.b64decode(response["patch"]))
        jsonpatch.apply_patch(json.loads(body.decode(errors="replace"))["request"]["object"], patch)


def fuzz_annotations(data):
    """Admit a pod whose annotations `KEYS` have the NUL-separated values in `data`."""
    annotations = {
        key: text for key, text in zip(KEYS, data.decode(errors="ignore").split("\0", 7), strict=False) if text
    }
    pod = next(build_pods(build_manifest("Job", "a-worker", 1, annotations)))
    body = json.dumps(build_review(pod)).encode()
    assert_valid_response(body, _run_coroutine(mutate(body, AnyOwner(), OLDEST_VERSION)))


def fuzz_reviews(body):
    for review in (mutate(body, AnyOwner(), OLDEST_VERSION), validate(body, ObjectLookup(None), OLDEST_VERSION)):
        try:
            result = _run_coroutine(review)
        except InvalidReviewError:
            continue
        assert_valid_response(body, result)


def fuzz_manifests(data):
    """Run `explain` and `convert` on `data`; each must end with an exit code, never a traceback."""
    with (
        tempfile.NamedTemporaryFile() as file,
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        file.write(data)
        file.flush()
        for command, option in ((explain, Format.TABLE), (convert, Target.JOBS), (convert, Target.JOBSET)):
            with contextlib.suppress(typer.Exit):
                command([Path(file.name)], option)


def generate_manifest_seeds():
    for source in (ROOT / "tests/convert/sources").iterdir():
        yield json.dumps(load_manifests(source)[0]).encode()
    yield from list(generate_review_seeds())[::8]


def generate_annotation_seeds():
    for item in (item for case in CASES for item in case["objects"]):
        yield "\0".join(item.get("annotations", {}).get(key, "") for key in KEYS).encode()


def generate_review_seeds():
    manifests = [_JOBSET, _VOLCANO, *(build_manifest(kind, "a", 2, _MPI) for kind in ("CronJob", "LeaderWorkerSet"))]
    for case in CASES:
        for manifest in create_case_objects(case, lambda body: body | {"metadata": {"uid": "uid", **body["metadata"]}}):
            manifests += [manifest, next(build_pods(manifest), manifest)]
    for manifest in manifests:
        yield json.dumps(build_review(manifest)).encode()
    yield json.dumps(build_review(_JOBSET, "UPDATE", _VOLCANO)).encode()
