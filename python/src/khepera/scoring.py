"""Scoring your own function on the tasks of `khepera eval`."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Unpack

from ._native import Seen
from .client import StrPath
from .tasks import TaskOptions, load_tasks

Controller = Callable[[Seen], Sequence[float] | NDArray[np.floating[Any]]]


class Scores(dict[str, list[dict[str, Any]]]):
    """By each controller's name, what `khepera eval --json` gives: a score for each of the worlds. Prints as a table."""

    table = ""

    def __repr__(self) -> str:
        return self.table


def evaluate(
    *controllers: Controller | StrPath, episodes: int = 200, seed: int = 0, **options: Unpack[TaskOptions]
) -> Scores:
    """Scores controllers on the same tasks, by the true pose. No environment trains on these tasks, whatever its seed.

    Args:
        controllers: Built-in names such as "rcs", controller files, or functions. A function is given a `Seen`
            at each tick, and returns `(left_mm_s, right_mm_s)`. An episode begins where `seen.tick` is 0.
        episodes: For each of the worlds.
        options: See `khepera.tasks.TaskOptions`. By default, all families of worlds on "unseen" desks.
    """
    if not controllers:
        raise TypeError('give a controller to score, such as evaluate(my_function, "rcs")')
    named: dict[str, Controller | str] = {}
    for given in controllers:
        controller = given if callable(given) else os.fspath(given)
        name = controller if isinstance(controller, str) else getattr(controller, "__name__", type(controller).__name__)
        named[f"{name} {len(named) + 1}" if name in named else name] = controller
    text, table = load_tasks(options, {}).score(list(named.items()), episodes, seed)
    scores = Scores(json.loads(text))
    scores.table = table.rstrip()
    return scores
