"""Drives with the Braitenberg example, and prints how many ticks it took to see the number that is asked for."""

import itertools
import sys
from pathlib import Path

import khepera

sys.path.append(str(Path(__file__).parents[2] / "python/examples"))
from braitenberg import vehicle

ticks = []
with khepera.connect(socket=sys.argv[1]) as robot:
    for seen in itertools.islice(robot, int(sys.argv[2])):
        robot.drive(*vehicle(seen))
        ticks.append(seen.tick)
print(ticks[-1] - ticks[0] + 1)
