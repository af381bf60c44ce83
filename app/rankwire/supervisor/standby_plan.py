"""The imports that one standby may repeat, from the recordings of the processes that it serves."""

from __future__ import annotations

import contextlib
import io
import marshal
import os
import re
from typing import TYPE_CHECKING, NamedTuple

from . import standby_protocol as protocol
from .standby_imports import diff_variables

if TYPE_CHECKING:
    from .standby_protocol import Invocation, RecordedImport

# These may differ between a standby and the process that it serves, unless an import reads them. Launchers and shells
# set them, and native libraries read them only when a script connects.
_PER_PROCESS_PATTERN = re.compile(
    rb"(LOCAL_|GROUP_|ROLE_|CROSS_|NODE_)?RANK|MASTER_(ADDR|PORT)|TORCHELASTIC_\w+|RANKWIRE_ATTEMPT|_|OLDPWD|SHLVL"
)
_PER_ATTEMPT_NAMES = (b"RANKWIRE_ATTEMPT", b"TORCHELASTIC_ERROR_FILE")


class Plan(NamedTuple):
    """What a standby imports. `invocation` is that of the first of its `process_count` processes."""

    invocation: Invocation
    imports: list[RecordedImport]
    varying_names: list[bytes]  # the variables that differ between the processes or between attempts
    process_count: int
    omission: str = ""  # why the later imports are omitted

    def truncate(self, index: int, obstacle: str) -> Plan:
        """Return the plan without the import at `index`, which has `obstacle`, and the later ones."""
        omission = f"the import of {self.imports[index]['name']} cannot run early: {obstacle}"
        return self._replace(imports=self.imports[:index], omission=omission)

    def save(self, path: str) -> None:
        with open(path, "wb") as file:
            file.write(protocol.encode(tuple(self)))


def load_plan(path: str) -> Plan:
    return Plan(*marshal.loads(protocol.read_file(path)))


def is_per_process_variable(name: bytes) -> bool:
    return bool(_PER_PROCESS_PATTERN.fullmatch(name))


def _parse_recording(data: bytes) -> tuple[Invocation, list[RecordedImport]]:
    file = io.BytesIO(data)
    invocation = marshal.load(file)
    recorded_imports = []
    with contextlib.suppress(EOFError):
        while True:
            recorded_imports.append(marshal.load(file))
    return invocation, recorded_imports


def build_plan(recordings: list[bytes]) -> Plan:
    """Plan the imports that all `recordings` have, up to the first obstacle in any of them."""
    (invocation, first_imports), *others = map(_parse_recording, recordings)
    varying_names = set(_PER_ATTEMPT_NAMES)
    for other_invocation, _ in others:
        varying_names.update(diff_variables(invocation["environment"], other_invocation["environment"]))
    plan = Plan(invocation, _merge_skipped_imports(first_imports, [entry[1] for entry in others]), [], len(recordings))
    for _, other_imports in others:
        imports_by_name = {entry["name"]: entry for entry in _merge_skipped_imports(other_imports, [plan.imports])}
        for entry in plan.imports:
            other_entry = imports_by_name.get(entry["name"], entry)
            variables = (entry["variables"], other_entry["variables"])
            varying_names.update(name for name, _ in variables[0].items() ^ variables[1].items())
            entry["sources"].update(other_entry["sources"])
            entry["assigned_names"] += other_entry["assigned_names"]
            entry["obstacle"] = entry["obstacle"] or other_entry["obstacle"]
            if entry["path"] != other_entry["path"]:
                entry["obstacle"] = "sys.path differs between the workers"
    plan = plan._replace(varying_names=sorted(varying_names))
    source = read_sources(plan)
    for index, entry in enumerate(plan.imports):
        if obstacle := entry["obstacle"] or _find_script_assignment(entry["assigned_names"], source):
            return plan.truncate(index, obstacle)
    return plan


def _merge_skipped_imports(entries: list[RecordedImport], others: list[list[RecordedImport]]) -> list[RecordedImport]:
    """Return the `entries` that all `others` have, each with the changes that preceded the skipped ones before it."""
    name_sets = [{entry["name"] for entry in other_entries} for other_entries in others]
    common_entries = []
    skipped_entries = []
    for entry in entries:
        if not all(entry["name"] in names for names in name_sets):
            skipped_entries.append(entry)
            continue
        while skipped_entries:
            skipped_entry = skipped_entries.pop()
            entry["sources"].update(skipped_entry["sources"])
            entry["assigned_names"] += skipped_entry["assigned_names"]
            entry["obstacle"] = entry["obstacle"] or skipped_entry["obstacle"]
        common_entries.append(entry)
    return common_entries


def read_sources(plan: Plan) -> bytes:
    """Return the concatenated source of the user's files that run before the last import of `plan`."""
    paths = {path for entry in plan.imports for path in entry["sources"]}
    command = protocol.get_shared_words(plan.invocation["command"]) if plan.invocation["arguments"][0] == "-c" else []
    return b"\n".join((*command, *map(protocol.read_file, sorted(paths))))


def _find_script_assignment(assigned_names: list[str], source: bytes) -> str:
    """Describe the first of `assigned_names` that `source` assigns. A package may assign its own globals."""
    for name in assigned_names:
        attribute = re.escape(os.fsencode(name.rpartition(".")[2]))
        if re.search(rb"(?<!self)\.%b\s*[-+|]?=(?!=)|setattr\(.*['\"]%b['\"]" % (attribute, attribute), source):
            return f"{name} is assigned before it"
    return ""
