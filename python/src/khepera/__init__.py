"""Drive a Khepera robot from Python, or train for it in a fast simulator.

    with khepera.connect() as robot:      # a daemon started with --controller external
        for seen in robot:                # once a tick
            robot.drive(40, 40)           # mm/s

Importing this also registers the Gymnasium environment "khepera/Goal-v0".
"""

import gymnasium

from ._native import Body, Robot, Seen
from .client import connect
from .envs import GoalEnv, GoalVectorEnv
from .logs import Event, Log, read_log
from .places import Goal, Pose
from .scoring import Scores, evaluate

__all__ = [
    "Body",
    "Event",
    "Goal",
    "GoalEnv",
    "GoalVectorEnv",
    "Log",
    "Pose",
    "Robot",
    "Scores",
    "Seen",
    "connect",
    "evaluate",
    "read_log",
]

gymnasium.register("khepera/Goal-v0", "khepera.envs:GoalEnv", vector_entry_point="khepera.envs:GoalVectorEnv")
