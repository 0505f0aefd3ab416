import math

import gymnasium
import pytest
from braitenberg import vehicle
from gymnasium.utils.env_checker import check_env

import khepera

each_robot = pytest.mark.parametrize(("profile", "sensors"), [("khepera3", 9), ("khepera4", 8), ("e-puck", 8)])


@each_robot
def test_it_is_simulated_and_scored(desk, profile, sensors):
    env = gymnasium.make("khepera/Goal-v0", profile=profile)
    assert env.observation_space.shape == (2 * sensors + 7,)
    check_env(env.unwrapped, skip_render_check=True)
    scores = khepera.evaluate("rcs", profile=profile, worlds="convex", episodes=20)
    assert scores["rcs"] == desk.json(f"eval rcs --calibration {profile} --worlds convex --episodes 20")


@each_robot
def test_it_is_driven_to_a_point_and_its_log_is_read(desk, profile, sensors):
    daemon = desk.daemon(f"--calibration {profile} --goal 200,20")
    with khepera.connect(timeout=60) as robot:
        for seen in robot:
            robot.drive(*vehicle(seen))
    assert seen.hold == "arrived" and math.dist(seen.pose[:2], (200, 20)) < 51
    assert daemon.wait() == 0
    log = khepera.read_log("log")
    assert log.gaps_mm.shape[1] == sensors and tuple(log.pose[-1]) == seen.pose
