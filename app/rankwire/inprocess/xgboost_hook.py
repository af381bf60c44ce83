"""The world check for XGBoost, at the first boosting round."""

from __future__ import annotations

import functools
import sys
from typing import Any

from .settings import HookSettings
from .world_check import Mismatch, WorldCheck


def watch_boosters(module: Any) -> None:
    """Install the check in `module`, which is `xgboost.core`."""
    check = WorldCheck("xgboost", _find_mismatch)
    original_update = module.Booster.update

    @functools.wraps(original_update)
    def update(*arguments: Any, **keywords: Any) -> Any:
        check.run_once()
        return original_update(*arguments, **keywords)

    module.Booster.update = update


def _find_mismatch(settings: HookSettings) -> Mismatch | None:
    # A pod may run only the tracker, so any world of several workers passes.
    if sys.modules["xgboost.collective"].get_world_size() > 1:
        return None
    return Mismatch(
        "XGBoost has a world of 1 worker",
        "start a RabitTracker in rank 0, and train inside xgboost.collective.CommunicatorContext "
        "with the pod's DMLC_ variables",
    )
