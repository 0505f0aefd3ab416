import itertools
import math
import signal
import threading
import time

import numpy as np
import pytest
from braitenberg import vehicle

import khepera


def test_the_log_holds_what_the_program_saw_and_asked_and_replays(desk):
    daemon, asked = desk.daemon("--goal none --duration 2s"), {}
    with khepera.connect("mine", timeout=60) as robot:
        for seen in robot:
            asked[seen.tick] = seen
            robot.drive(8 * (seen.tick % 10), -16)
    assert "mine" in daemon.communicate()[0] and robot.ending
    log = khepera.read_log("log")
    assert log.info["controllers"] == ["mine"]
    obeyed = np.flatnonzero(log.reason == "program")
    assert len(obeyed) > 10
    for row in obeyed:
        seen = asked[log.tick[row]]
        assert log.wanted_mm_s[row].tolist() == [8 * (seen.tick % 10), -16]
        assert log.gaps_mm[row].tolist() == seen.gaps_mm.tolist() and tuple(log.pose[row]) == seen.pose
        assert not seen.fresh or (log.light[row] == seen.light).all() and (log.proximity[row] == seen.proximity).all()
    desk.ok("replay log")


def test_the_vehicle_reaches_a_point_and_is_told_so(desk):
    desk.daemon("--world lamp --goal 120,20")
    with khepera.connect(timeout=60) as robot:
        for seen in robot:
            robot.drive(*vehicle(seen))
    assert seen.hold == "arrived" and math.dist(seen.pose[:2], (120, 20)) < 25
    assert (seen.goal.x, seen.goal.y) == (120, 20)


def test_a_loop_that_fell_behind_gets_no_old_tick(desk):
    desk.daemon("--goal none")
    with khepera.connect(timeout=60) as robot:
        first = next(robot).tick
        desk.eventually(lambda: desk.json("status")["program"]["missed"] > 5)
        assert next(robot).tick > first + 5


def test_leaving_by_an_exception_stops_the_wheels_and_frees_the_seat(desk):
    desk.daemon("--goal none")
    with pytest.raises(ValueError, match="finite"), khepera.connect("first", timeout=60) as robot:
        with pytest.raises(RuntimeError, match="for seen in robot"):
            robot.drive(40, 40)
        with pytest.raises(ConnectionError, match="first already controls"):
            khepera.connect()
        for _ in itertools.islice(robot, 3):
            robot.drive(40, 40)
        robot.drive(math.nan, 0)
    assert list(robot) == []
    desk.eventually(lambda: desk.json("status")["hold"] == "no-program")
    with khepera.connect() as robot:
        assert next(robot).hold is None


def test_a_killed_daemon_is_an_error_and_no_end(desk):
    daemon = desk.daemon("--goal none")
    with khepera.connect(timeout=60) as robot, pytest.raises(ConnectionError, match="closed the connection"):
        for _ in robot:
            daemon.kill()


def test_waiting_lets_other_threads_run_and_ctrl_c_through(desk):
    daemon = desk.daemon("--goal none")
    with khepera.connect(timeout=60) as robot:
        daemon.send_signal(signal.SIGSTOP)
        time.sleep(0.1)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            list(robot)
        daemon.send_signal(signal.SIGCONT)


def test_connecting_names_what_is_missing(desk):
    with pytest.raises(ConnectionError, match="khepera run"):
        khepera.connect(timeout=0)
    desk.start("run --emulate --goal none")
    with pytest.raises(ConnectionError, match="--controller external"):
        khepera.connect(timeout=60)
