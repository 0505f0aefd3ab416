"""An independent reader, PyPI's rosbags, must get the values that `log export` gives.

Usage: rosbags_reader.py KHEPERA
"""
import csv
import math
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore


def close(ours, theirs):
    return math.isclose(float(ours), theirs, rel_tol=1e-6, abs_tol=1e-6)


def check_viewers(rows, topics):
    def ticks_with(*columns):
        return [row for row in rows if all(row[column] for column in columns)]

    for row, message in zip(ticks_with("counter_left_pulses"), topics["/tf"], strict=True):
        (moved,) = message.transforms
        assert (moved.header.frame_id, moved.child_frame_id) == ("odom", "base_link")
        assert close(row["y_mm"], 1000 * moved.transform.translation.y)
    for row, odometry in zip(ticks_with("counter_left_pulses", "speed_left_units"), topics["/khepera/odom"], strict=True):
        assert close(row["x_mm"], 1000 * odometry.pose.pose.position.x)
        assert close(0.004 * (int(row["speed_left_units"]) + int(row["speed_right_units"])), odometry.twist.twist.linear.x)
    for row, command in zip(rows, topics["/khepera/cmd_vel"], strict=True):
        assert close(8 / 53 * (int(row["command_right_units"]) - int(row["command_left_units"])), command.twist.angular.z)
    for row, sensed in zip(ticks_with("proximity_0_counts"), topics["/khepera/range_6"], strict=True):
        assert close(float(row["gap_6_mm"]) / 1000, sensed.range - sensed.min_range)
    rear = topics["/tf_static"][0].transforms[6]
    assert rear.child_frame_id == sensed.header.frame_id and close(-0.026, rear.transform.translation.x)


def check(khepera, log, table):
    subprocess.run([khepera, "log", "export", log, "--out", table], check=True)
    rows = list(csv.DictReader(table.open()))
    # Standard types go through ROS's own definitions, so a wrong schema of ours cannot hide a wrong layout.
    standard, topics = get_typestore(Stores.ROS2_JAZZY), defaultdict(list)
    with AnyReader([log]) as reader:
        for connection, _, data in reader.messages():
            kind = connection.msgtype
            decode = reader.deserialize if kind.startswith("khepera") else standard.deserialize_cdr
            topics[connection.topic].append(decode(data, kind))
        for kind in {connection.msgtype for connection in reader.connections} & standard.types.keys():
            assert reader.typestore.hash_rihs01(kind) == standard.hash_rihs01(kind), kind
    ticks, poses, events = (topics[f"/khepera/{name}"] for name in ("tick", "pose", "event"))
    assert len(rows) == len(ticks) == len(poses) > 30
    for row, tick, stamped in zip(rows, ticks, poses):
        assert int(row["tick"]) == tick.tick
        assert [int(row[f"proximity_{i}_counts"] or 0) for i in range(8)] == list(tick.proximity)
        assert [int(row[f"light_{i}_counts"] or 0) for i in range(8)] == list(tick.light)
        assert [int(row[f"counter_{wheel}_pulses"] or 0) for wheel in ("left", "right")] == list(tick.counters)
        assert [int(row[f"command_{wheel}_units"]) for wheel in ("left", "right")] == list(tick.command)
        assert all(close(row[f"gap_{i}_mm"], tick.gaps_mm[i]) for i in range(8))
        assert close(row["goal_distance_mm"] or 0, tick.goal_distance_mm)
        assert (int(row["codified"]), int(row["busy_us"])) == (tick.codified, tick.busy_us)
        position, turn = stamped.pose.position, stamped.pose.orientation
        assert close(row["x_mm"], 1000 * position.x) and close(row["y_mm"], 1000 * position.y)
        assert close(row["heading_rad"], 2 * math.atan2(turn.z, turn.w))
    assert (events[-1].kind, events[-1].text) == ("end", "duration over")
    return rows, topics


with tempfile.TemporaryDirectory() as folder:
    fresh = Path(folder, "run.mcap")
    subprocess.run([sys.argv[1], "run", "--emulate", "--duration", "3s", "--log", fresh], check=True)
    check_viewers(*check(sys.argv[1], fresh, Path(folder, "run.csv")))
    check(sys.argv[1], Path(__file__).parent.parent / "fixtures/v1/run.mcap", Path(folder, "run.csv"))
print("rosbags reads our values")
