"""The hook that runs in the Python processes of a job's pods, and the launcher table that it shares with admission.

This package must run on Python 3.8 with only the standard library, and its modules import each other relatively.
"""

HOOK_DIRECTORY = "/etc/rankwire/hook"
HOOK_PATH = f"{HOOK_DIRECTORY}/sitecustomize.py"
# The number of words in the wrapper that loads the hook and executes the rest of a command. The last is `HOOK_PATH`.
WRAPPER_WORD_COUNT = 4
