"""Rewrites the source operators' labels in field references, selectors and scripts."""

import re
from collections.abc import Iterable, Mapping

from rankwire.convert.job import LabelMeaning
from rankwire.convert.layout import Layout, OutputKind
from rankwire.convert.stale.scope import Scope
from rankwire.convert.stale.traversal import iter_maps
from rankwire.kube.decode import get_nested_map
from rankwire.kube.names import INDEX_LABEL, JOB_LABEL, TASK_LABEL
from rankwire.kube.pod import Json
from rankwire.refusal import format_names

_RANKWIRE_LABELS = {LabelMeaning.JOB: JOB_LABEL, LabelMeaning.TASK: TASK_LABEL, LabelMeaning.INDEX: INDEX_LABEL}
_FIELD_PATH_PATTERN = re.compile(r"""metadata\.(labels|annotations)\[['"](.+)['"]\]""")
_LABEL_IN_TEXT_PATTERN = re.compile(r"(?<![\w./-])(?P<key>[a-z0-9.-]+/[a-z-]+)(?:==?(?P<value>[-a-z0-9]+))?")


def _get_removed_labels(layout: Layout) -> Mapping[str, LabelMeaning]:
    """Return the operator's labels that the pods of `layout.job` no longer have."""
    operator = layout.job.operator
    return {} if operator.uses_jobset and layout.output_kind is OutputKind.JOBSET else operator.labels


def _is_value_preserved(layout: Layout, meaning: LabelMeaning) -> bool:
    """Return whether rankwire's label for `meaning` has the old label's value on every pod."""
    if meaning is LabelMeaning.TASK:
        return all(map(layout.is_task_name_preserved, layout.job.tasks))
    if meaning is LabelMeaning.INDEX:
        return layout.output_kind is not OutputKind.MERGED_JOB
    return meaning is LabelMeaning.JOB


class LabelRewriter:
    """An index of the labels that the pods of all converted jobs no longer have."""

    def __init__(self, layouts: Iterable[Layout]) -> None:
        self._layout_by_job_label: dict[tuple[str, str], Layout] = {}
        self._first_layout_by_key: dict[str, Layout] = {}
        self._job_name_keys: set[str] = set()
        for layout in layouts:
            for key, meaning in _get_removed_labels(layout).items():
                self._first_layout_by_key.setdefault(key, layout)
                if meaning is LabelMeaning.JOB:
                    self._job_name_keys.add(key)
                    self._layout_by_job_label[key, layout.job.name] = layout

    def rewrite_fields(self, scope: Scope, tree: Json) -> None:
        """Rewrite the field references, selectors and affinity terms in `tree`."""
        for path, node in iter_maps(tree):
            if path.endswith(".fieldRef"):
                _rewrite_field_reference(scope, path, node)
            elif path.endswith((".matchLabels", ".selector")):
                self._rewrite_selector(scope, path, node)
            elif path.endswith(".matchExpressions"):
                self._rewrite_expression(scope, path, node)
            for field in ("matchLabelKeys", "mismatchLabelKeys"):
                if isinstance(node.get(field), list):
                    node[field] = [self._translate_key(scope, path, key=str(key), value=None) for key in node[field]]

    def rewrite_text(self, scope: Scope, path: str, text: str) -> str:
        """Return `text` with the operators' label keys replaced by rankwire's."""

        def replace_key(match: re.Match[str]) -> str:
            new_key = self._translate_key(scope, path, key=match["key"], value=match["value"])
            return new_key + match[0].removeprefix(match["key"])

        return _LABEL_IN_TEXT_PATTERN.sub(replace_key, text) if "/" in text else text

    def _find_selected_job(self, scope: Scope, selector: Json) -> Layout | None:
        """Find the converted job whose pods `selector` matched. Return None if it names an unconverted job."""
        for key in self._job_name_keys & selector.keys():
            if selector[key] is not None:
                return self._layout_by_job_label.get((key, str(selector[key])))
        stale_key = next((key for key in selector if key in self._first_layout_by_key), None)
        if stale_key is None or (scope.task and stale_key in get_nested_map(scope.task.template, "metadata", "labels")):
            return None
        if scope.layout and stale_key in _get_removed_labels(scope.layout):
            return scope.layout
        return self._first_layout_by_key[stale_key]

    def _translate_key(self, scope: Scope, path: str, *, key: str, value: object) -> str:
        layout = self._find_selected_job(scope, {key: value})
        if layout is None:
            return key
        meaning = _get_removed_labels(layout)[key]
        if not _is_value_preserved(layout, meaning):
            scope.add_problem(path, _format_removed_label_problem(layout, key))
            return key
        scope.add_note(path, f"the label {key} is now {_RANKWIRE_LABELS[meaning]}")
        return _RANKWIRE_LABELS[meaning]

    def _rewrite_expression(self, scope: Scope, path: str, expression: Json) -> None:
        values = expression.get("values", [])
        if not isinstance(values, list):
            return
        key = str(expression.get("key"))
        new_keys = {self._translate_key(scope, path, key=key, value=value) for value in values or [None]}
        if len(new_keys) > 1:
            scope.add_problem(
                path,
                f"the values of {key} ({format_names(values)}) name both converted and unconverted jobs; "
                "convert the jobs together",
            )
        elif key not in new_keys:
            expression["key"] = new_keys.pop()

    def _rewrite_selector(self, scope: Scope, path: str, selector: Json) -> None:
        layout = self._find_selected_job(scope, selector)
        if layout is None:
            return
        meanings = _get_removed_labels(layout)
        old_labels = {key: selector[key] for key in selector if key in meanings}
        new_labels = _build_selector(layout, {meanings[key]: str(value) for key, value in old_labels.items()})
        if new_labels is None:
            scope.add_problem(path, _format_removed_label_problem(layout, format_names(old_labels)))
            return
        for key in old_labels:
            del selector[key]
        selector |= new_labels
        scope.add_note(path, f"the selector now uses {format_names(new_labels)}, not {format_names(old_labels)}")


def _build_selector(layout: Layout, old_values: dict[LabelMeaning, str]) -> dict[str, str] | None:
    """Build rankwire labels that select the same pods as `old_values`. Return None if no labels can."""
    job = layout.job
    labels = {}
    if LabelMeaning.JOB in old_values:
        labels[JOB_LABEL] = job.name
    elif old_values.keys() - {LabelMeaning.TASK, LabelMeaning.INDEX, LabelMeaning.LEADER}:
        return None  # for example, a selector for all pods of the operator
    task_name = old_values.get(LabelMeaning.TASK, "").lower()
    index = old_values.get(LabelMeaning.INDEX)
    task = next((task for task in job.tasks if task.old_name == task_name), None)
    if LabelMeaning.LEADER in old_values:
        task = job.find_task(job.ends_with[0]) if job.ends_with else job.tasks[0]
        index = "0"
    if layout.output_kind is OutputKind.MERGED_JOB and (task or index):
        index = index or ("0" if task and task.pod_count == 1 else "")
        if not task or not index.isdecimal():
            return None
        return labels | {INDEX_LABEL: layout.get_hostname(task, int(index[:9])).rpartition("-")[2]}
    if task or task_name:
        labels[TASK_LABEL] = task.name if task else task_name
    if index:
        labels[INDEX_LABEL] = index
    return labels


def _rewrite_field_reference(scope: Scope, path: str, reference: Json) -> None:
    match = _FIELD_PATH_PATTERN.fullmatch(str(reference.get("fieldPath")))
    layout = scope.layout
    task = scope.task
    if not match or not layout or not task:
        return
    section, key = match.groups()
    meaning = _get_removed_labels(layout).get(key)
    if meaning is None or key in get_nested_map(task.template, "metadata", section):
        return
    variable_path = path.removesuffix(".valueFrom.fieldRef")
    if meaning is LabelMeaning.NAMESPACE:
        reference["fieldPath"] = "metadata.namespace"
    elif layout.is_task_name_preserved(task) if meaning is LabelMeaning.TASK else _is_value_preserved(layout, meaning):
        reference["fieldPath"] = f"metadata.labels['{_RANKWIRE_LABELS[meaning]}']"
    else:
        scope.add_problem(variable_path, _format_removed_label_problem(layout, key))
        return
    scope.add_note(variable_path, f"fieldRef now reads {reference['fieldPath']}, not {key}")


def _format_removed_label_problem(layout: Layout, keys: str) -> str:
    message = (
        f"{layout.job.operator.name} set {keys}, and no label now has the same values; use {JOB_LABEL}, {TASK_LABEL} "
        f"or {INDEX_LABEL}, or set that label in the pod template"
    )
    if layout.output_kind is OutputKind.MERGED_JOB or layout.job.operator.uses_jobset:
        message += ", or use --to jobset"
    return message
