"""Steps a second, through Python, of `khepera/Goal-v0` and of ir-sim: eight rays among three boxes, and like actions."""

import contextlib
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import khepera
import numpy as np

with contextlib.redirect_stdout(sys.stderr):
    import irsim

ROBOTS = 256
BOX = {"name": "rectangle", "length": 0.1, "width": 0.1}
PLACES = [[0.17, 0.3, 0], [0.38, 0.29, 0], [0.23, 0.1, 0]]
# The world `three-box`, in metres.
PEER_WORLD = {
    "world": {"width": 0.7, "height": 0.7, "step_time": 0.05, "collision_mode": "stop"},
    "robot": {
        "kinematics": {"name": "diff"},
        "shape": {"name": "circle", "radius": 0.035},
        "state": [0.05, 0.4, 0],
        "goal": [0.4, 0.1, 0],
        "sensors": [{"name": "lidar2d", "range_max": 0.115, "angle_range": 5.5, "number": 8}],
    },
    "obstacle": [{"shape": BOX, "state": place, "static": True} for place in PLACES],
}


def rate(step: Callable[[Any], object], actions: list[Any]) -> float:
    began, count = time.perf_counter(), 0
    while time.perf_counter() - began < 2:
        for action in actions:
            step(action)
        count += len(actions)
    return count / (time.perf_counter() - began)


def step_ours(action: Any) -> None:
    _, _, terminated, truncated, _ = one.step(action)
    if terminated or truncated:
        one.reset()


def step_peer(action: Any) -> None:
    peer.step(action)
    peer.get_lidar_scan()
    if peer.done():
        peer.reset()


one = gymnasium.make("khepera/Goal-v0", worlds="three-box", seed=7)
many = gymnasium.make_vec("khepera/Goal-v0", ROBOTS, worlds="three-box", seed=7)
one.reset()
many.reset()
with tempfile.NamedTemporaryFile("w", suffix=".yaml") as world:
    json.dump(PEER_WORLD, world)
    world.flush()
    peer = irsim.make(world.name, headless=True, log_level="ERROR")
wheels = np.random.default_rng(7).uniform(0, 1, (500, ROBOTS, 2)).astype(np.float32)
body = khepera.GoalEnv().body
as_twist = body.top_speed_mm_s * np.array([[1 / 2000, 1 / 2000], [-1 / body.wheelbase_mm, 1 / body.wheelbase_mm]])
twists = [as_twist @ pair[:, None] for pair in wheels[:, 0]]
rounds = [
    (rate(step_ours, list(wheels[:, 0])), ROBOTS * rate(many.step, list(wheels)), rate(step_peer, twists))
    for _ in range(5)
]
ours, together, theirs = (statistics.median(column) for column in zip(*rounds, strict=True))
print(f"one environment: {ours:,.0f} steps a second; ir-sim {theirs:,.0f}, so {ours / theirs:.0f} times as many")
print(f"{ROBOTS} together: {together:,.0f} steps a second, {together / theirs:.0f} times ir-sim")
