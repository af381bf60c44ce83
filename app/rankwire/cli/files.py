"""Reads manifests from YAML and JSON files, and writes YAML that kubectl parses unambiguously."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from rankwire.cli.terminal import EXIT_ERROR, EXIT_PROBLEM, exit_with_error
from rankwire.kube.names import PREFIX
from rankwire.kube.pod import Json
from rankwire.refusal import Refusal, quote
from rankwire.validation.preview import Document

MAX_FILE_BYTES = 64 * 1024 * 1024
_MAX_DEPTH = 100
# The number of values that YAML aliases may add to a file.
_MAX_REPEATED_VALUES = 1_000_000
_SYNTAX_ERROR_HINTS = {
    "found character that cannot start any token": "; look for a tab or a ``` fence",
    "mapping values are not allowed in this context": "; look for an unquoted ': ' or a no-break space up to there",
}


class _Base60(str):
    """An unquoted `2:16`: text to kubectl, but 136 to YAML 1.1 tools."""


class _Loader(yaml.CSafeLoader):
    def _construct_number(self, node: yaml.ScalarNode) -> object:
        if ":" in node.value:
            return _Base60(node.value)
        return self.construct_yaml_int(node) if node.tag.endswith("int") else self.construct_yaml_float(node)


for _tag in ("int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader._construct_number)
for _tag in ("timestamp", "value", "binary"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: str(node.value))


def read_documents(paths: Sequence[Path]) -> list[Document]:
    """Read every object in `paths`, where `-` is standard input. Exit with a message if a file is invalid."""
    documents = []
    for path in paths:
        name = "standard input" if str(path) == "-" else str(path)
        try:
            with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
            documents += [
                _normalize_document(Document(name, manifest), len(content))
                for tree in _parse_trees(content)
                for manifest in _extract_objects(tree)
            ]
        except OSError as error:
            exit_with_error(f"{name}: {error.strerror}")
        except yaml.MarkedYAMLError as error:
            location = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
            hint = _SYNTAX_ERROR_HINTS.get(error.problem or "", "")
            exit_with_error(f"{name}: not valid YAML or JSON: {error.problem}{location}{hint}")
        except yaml.reader.ReaderError as error:
            exit_with_error(f"{name}: not YAML or JSON in UTF-8 or UTF-16: {error.reason} at byte {error.position}")
        except RecursionError:
            exit_with_error(
                f"{name}: the document exceeds the recursion limit; remove the deep nesting or the alias cycle"
            )
        except ValueError as error:
            exit_with_error(f"{name}: {error}", EXIT_ERROR)
    return documents


def _parse_trees(content: bytes) -> list[object]:
    if len(content) > MAX_FILE_BYTES:
        raise ValueError("the file is over the limit of 64 MiB; split the file")
    try:
        return [json.loads(content)]
    except ValueError, RecursionError:  # JSON that is nested too deeply fails the check below
        depth = 0
    for event in yaml.parse(content, _Loader):  # libyaml's composer would overflow the C stack
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise ValueError(f"the document is nested more than {_MAX_DEPTH} levels deep; flatten the document")
    return list(yaml.load_all(content, _Loader))


def _extract_objects(tree: object) -> Iterator[Json]:
    if isinstance(tree, list):
        yield from (item for item in tree if isinstance(item, dict))
    elif isinstance(tree, dict):
        kind = str(tree.get("kind"))
        request = tree.get("request")
        if kind.endswith("List") and isinstance(tree.get("items"), list):
            item_defaults = {"apiVersion": tree.get("apiVersion"), "kind": kind.removesuffix("List")}
            yield from (item_defaults | item for item in _extract_objects(tree["items"]))
        elif kind == "AdmissionReview" and isinstance(request, dict) and isinstance(request.get("object"), dict):
            reviewed_object = {"apiVersion": "v1", "kind": "Pod", **request["object"]}
            if isinstance(reviewed_object.get("metadata"), dict):
                reviewed_object["metadata"] = {"namespace": request.get("namespace"), **reviewed_object["metadata"]}
            yield reviewed_object
        else:
            yield tree


def _normalize_document(document: Document, file_bytes: int) -> Document:
    """Convert `document` to plain JSON values without nulls, as the API server would."""
    remaining_values = file_bytes + _MAX_REPEATED_VALUES

    def normalize_value(value: object, key: str = "") -> object:
        nonlocal remaining_values
        if (remaining_values := remaining_values - 1) < 0:
            raise ValueError(
                f"the YAML aliases expand to more than {_MAX_REPEATED_VALUES:,} values; write the values out"
            )
        if isinstance(value, dict):
            if key == "annotations":
                _validate_annotation_types(value)
                return {str(name): normalize_value("" if item is None else item) for name, item in value.items()}
            return {str(name): normalize_value(item, name) for name, item in value.items() if item is not None}
        if isinstance(value, list | set | tuple):
            return [normalize_value(item) for item in value]
        return str(value) if isinstance(value, _Base60) else value

    try:
        return Document(
            document.file,
            {str(key): normalize_value(value, key) for key, value in document.manifest.items() if value is not None},
        )
    except Refusal as refusal:
        exit_with_error(f"{document.origin}: {refusal}", EXIT_PROBLEM)


def _validate_annotation_types(annotations: dict[object, object]) -> None:
    if not any(str(key).startswith(PREFIX) for key in annotations):
        return
    for key, value in annotations.items():
        if isinstance(value, dict | list):
            raise Refusal(f"the annotation {quote(key)} must be text; put `|` before the block, or the value in quotes")
        if isinstance(value, int | float) or (isinstance(value, _Base60) and str(key).startswith(PREFIX)):
            kind = "true or false" if isinstance(value, bool) else "a number"
            raise Refusal(f"YAML reads the annotation {quote(key)} as {kind}; put its value in quotes")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def _represent_text(self, text: str) -> yaml.ScalarNode:
        # PyYAML leaves these unquoted, and kubectl would parse them as booleans and numbers.
        is_ambiguous = re.fullmatch(r"[yYnN]|[-+]?[.0-9][-+._0-9a-fA-FoOxX]*", text)
        return self.represent_scalar(
            "tag:yaml.org,2002:str", text, "|" if "\n" in text else "'" if is_ambiguous else None
        )


_Dumper.add_representer(str, _Dumper._represent_text)


def write_manifests(manifests: Sequence[Json]) -> None:
    """Write `manifests` to standard output as YAML documents."""
    yaml.dump_all(manifests, sys.stdout, _Dumper, sort_keys=False, width=1000)
