"""How long each of the package's calls takes, on a small input and a large one. Usage: calls.py FOLDER"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gymnasium
import khepera


def report(what: str, call: Callable[[], object]) -> None:
    began = time.perf_counter()
    call()
    print(f"{what}: {1e3 * (time.perf_counter() - began):.1f} ms")


def first_tick() -> None:
    with khepera.connect(socket=str(folder / "socket")) as robot:
        next(iter(robot))


def steer(seen: khepera.Seen) -> tuple[float, float]:
    turn = 60 * seen.goal.aim if seen.goal else 20
    return 60 - turn, 60 + turn


def first_reset(robots: int) -> None:
    gymnasium.make_vec("khepera/Goal-v0", robots, seed=7).reset()


folder = Path(sys.argv[1])
report("connect, to the first tick", first_tick)
for log in ("minute", "day"):
    report(f"read_log of a {log}", partial(khepera.read_log, folder / log))
for episodes in (20, 200):
    score = partial(khepera.evaluate, worlds="convex", episodes=episodes, seed=7)
    report(f"evaluate rcs, {episodes} episodes", partial(score, "rcs"))
    report(f"evaluate a function, {episodes} episodes", partial(score, steer))
for robots in (256, 2560):
    report(f"make_vec and reset, {robots} robots", partial(first_reset, robots))
