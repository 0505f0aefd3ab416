"""Reading a run's log into arrays."""

import json
import os
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from .client import StrPath


class Event(NamedTuple):
    """Something that happened between ticks, such as a new goal or a fault."""

    seconds: float
    kind: str
    text: str


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """A run, with a row for each logged tick. NaN stands for a reply that was lost, or a goal that was not known.

    Attributes:
        tick: Its number. Ticks that were skipped, or spent at rest, leave gaps.
        proximity, light: The raw readings, with a column for each sensor, as `gaps_mm` has.
        counters: The left and the right wheel's pulses.
        pose: x and y in mm, and the heading in radians.
        goal: The bearing in radians, and the distance in mm.
        wanted_mm_s: What the controller asked of the left and the right wheel.
        command_mm_s: What the shield let through.
        acknowledged: Whether the robot confirmed that command.
        speeds_mm_s: What the robot measured.
        reason, restraint: Why those speeds were wanted, and what the shield did.
        command_us: From the tick's start to its command's going out.
        info: What `khepera log info --json` gives.
    """

    tick: NDArray[np.int64]
    seconds: NDArray[np.float64]
    proximity: NDArray[np.float32]
    light: NDArray[np.float32]
    counters: NDArray[np.float64]
    gaps_mm: NDArray[np.float32]
    pose: NDArray[np.float32]
    goal: NDArray[np.float32]
    wanted_mm_s: NDArray[np.float32]
    command_mm_s: NDArray[np.float32]
    acknowledged: NDArray[np.bool_]
    speeds_mm_s: NDArray[np.float32]
    reason: NDArray[np.str_]
    restraint: NDArray[np.str_]
    command_us: NDArray[np.int64]
    events: list[Event]
    info: dict[str, Any]

    def __repr__(self) -> str:
        return f"<Log of {len(self.tick)} ticks by {', '.join(self.info['controllers'])}>"


def read_log(path: StrPath) -> Log:
    """Reads a log of `khepera run`. One that is cut or damaged is read up to there, with a warning.

    Raises:
        OSError: The file cannot be read.
        ValueError: It is no log, or has no tick that can be checked.
    """
    columns, text, warning = _native.read_log(path)
    if warning:
        warnings.warn(f"{os.fspath(path)}: {warning}", stacklevel=2)
    info, events = json.loads(text)
    return Log(**columns, events=[Event(**event) for event in events], info=info)
