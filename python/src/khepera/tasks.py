"""The options that say what to simulate."""

import os
from collections.abc import Sequence
from typing import TypedDict

from ._native import Tasks
from .client import StrPath


class TaskOptions(TypedDict, total=False):
    """Each is the option of `khepera eval` with the same name.

    Attributes:
        worlds: A world file, a family such as "convex" or "maze", or a list of them.
        profile: A built-in profile or a calibration file, as for `--calibration`. By default, "khepera2".
        desk: How lamps, surfaces and robots are drawn: "plain", "varied", "unseen" or "dark".
        goal: "light" for the lamp itself (the default), or "point" for its place given as coordinates.
        faults: What goes wrong in each episode, as for `--fault`.
        tick: In seconds. By default, 0.05.
        time_limit: For each episode, in seconds. By default, 150.
    """

    worlds: StrPath | Sequence[StrPath]
    profile: StrPath
    desk: str
    goal: str
    faults: str | Sequence[str]
    tick: float
    time_limit: float


def load_tasks(given: TaskOptions, defaults: TaskOptions) -> Tasks:
    """What neither of the two sets is as in `khepera eval`."""
    known = TaskOptions.__annotations__
    for name in given.keys() - known.keys():
        raise TypeError(f"there is no option {name!r}; give any of {', '.join(known)}")
    options = defaults | given
    profile = options.get("profile")
    return Tasks(
        worlds=_listed(options.get("worlds", ())),
        profile=None if profile is None else os.fspath(profile),
        desk=options.get("desk"),
        goal=options.get("goal"),
        faults=_listed(options.get("faults", ())),
        tick=options.get("tick"),
        time_limit=options.get("time_limit"),
    )


def _listed(names: StrPath | Sequence[StrPath]) -> list[str]:
    return [os.fspath(name) for name in ([names] if isinstance(names, str | os.PathLike) else names)]
