"""Adapters for tests whose subject is not the in-process hook."""

import copy

from rankwire.inprocess import HOOK_PATH, WRAPPER_WORD_COUNT


def remove_hook_wrapper(words):
    """Return `words` without the wrapper that loads the hook."""
    if HOOK_PATH not in words:
        return words
    end_index = words.index(HOOK_PATH) + 1
    return words[: end_index - WRAPPER_WORD_COUNT] + words[end_index:]


def unwrap_container(container):
    """Return `container` with the `command` and `args` that the hook's wrapper executes."""
    return container | {key: remove_hook_wrapper(container[key]) for key in ("command", "args") if key in container}


def add_default_commands(manifest):
    """Return a copy of `manifest` in which every container has a command, so that the hook draws no warning."""
    manifest = copy.deepcopy(manifest)
    pending_values = [manifest]
    while pending_values:
        value = pending_values.pop()
        if isinstance(value, dict):
            for container in value.get("containers", ()):
                container.setdefault("command", ["train"])
            pending_values += value.values()
        elif isinstance(value, list):
            pending_values += value
    return manifest
