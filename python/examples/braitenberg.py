"""A Braitenberg vehicle: light draws it on, and obstacles push it away.

To try it:

    khepera run --emulate --controller external &
    python braitenberg.py
"""

import numpy as np

import khepera


def vehicle(seen: khepera.Seen) -> tuple[float, float]:
    """Gives the left and the right wheel's speed in mm/s."""
    body = seen.body
    facing = body.sensors[:, 2]
    nearness = np.clip(1 - seen.gaps_mm / body.range_mm, 0, 1)
    crowding = float(nearness @ np.maximum(np.cos(facing), 0))
    # The second term breaks the tie in front of a flat wall.
    push = float(nearness @ np.sin(facing)) + 0.2 * crowding
    pull = min(max(seen.goal.aim, -1), 1) if seen.goal else 0.2
    ahead = 1 - crowding
    turn = pull * max(0, 1 - 2 * crowding) - 2 * push
    return body.top_speed_mm_s * (ahead - turn), body.top_speed_mm_s * (ahead + turn)


if __name__ == "__main__":
    with khepera.connect() as robot:
        for seen in robot:
            robot.drive(*vehicle(seen))
        print(robot.ending)
