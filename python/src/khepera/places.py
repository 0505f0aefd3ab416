"""Where the robot and its goal are. The origin is where the run began, with x ahead and y to the left."""

from typing import NamedTuple


class Pose(NamedTuple):
    """A position in mm, and a counter-clockwise heading in radians."""

    x: float
    y: float
    heading: float


class Goal(NamedTuple):
    """The goal as the robot believes it to be.

    Attributes:
        bearing: In radians from straight ahead, positive to the left.
        distance_mm: From the robot's centre.
        aim: The bearing to steer for. It passes beside a lamp, which shows the robot how far the lamp is.
        doubt_mm: How far the goal may be from `x` and `y`.
    """

    bearing: float
    distance_mm: float
    aim: float
    doubt_mm: float
    x: float
    y: float
