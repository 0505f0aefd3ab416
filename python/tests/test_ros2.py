import math
import os
import subprocess
import sys
from pathlib import Path

import pytest
import rclpy
from geometry_msgs.msg import TransformStamped, Twist, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Range
from stand_in.tf2_ros import KEPT

HERE = Path(__file__).parent
FACING_A_WALL = "version = 1\nsize = [400, 600]\nstart = [{ at = [280, 300], degrees = 0 }]\n"


@pytest.fixture
def node(desk, monkeypatch):
    monkeypatch.setenv("FASTDDS_DEFAULT_PROFILES_FILE", str(HERE / "stand_in/loopback.xml"))
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SYSTEM_DEFAULT")
    monkeypatch.setenv("ROS_DOMAIN_ID", "93")
    monkeypatch.setenv("ROS_HOME", str(desk.folder / "ros"))
    rclpy.init()
    node = rclpy.create_node("test")
    yield node
    node.destroy_node()
    rclpy.shutdown()


def test_cmd_vel_drives_the_robot_until_it_stops_coming(desk, node):
    (desk.folder / "wall.toml").write_text(FACING_A_WALL)
    desk.daemon("--world wall.toml --goal none")
    stand_in = os.environ | {"PYTHONPATH": str(HERE / "stand_in")}
    desk.running.append(subprocess.Popen([sys.executable, HERE.parent / "examples/ros2_node.py"], env=stand_in))
    heard, frames, commands = {}, {}, node.create_publisher(Twist, "cmd_vel", 1)
    for kind, topic in [(Odometry, "odom"), (Range, "range_2"), (Range, "range_6")]:
        node.create_subscription(kind, topic, lambda message, topic=topic: heard.update({topic: message}), 1)
    for topic in ("moving", "fixed"):
        node.create_subscription(TransformStamped, topic, lambda tf: frames.update({tf.child_frame_id: tf}), KEPT)

    def until(is_so, command=None):
        def look():
            if command:
                commands.publish(command)
            for _ in range(10):
                rclpy.spin_once(node, timeout_sec=0)
            return is_so()

        desk.eventually(look)

    until(lambda: len(heard) == 3 and len(frames) == 9)
    assert frames["range_0"].transform.translation.y == pytest.approx(0.035)
    until(lambda: heard["range_2"].range < 0.015, Twist(linear=Vector3(x=0.04)))
    assert 0.06 < heard["odom"].pose.pose.position.x < 0.085 and heard["range_6"].range > 0.02
    until(lambda: heard["odom"].pose.pose.orientation.z > math.sin(0.25), Twist(angular=Vector3(z=1.0)))
    until(
        lambda: heard["odom"].twist.twist.angular.z == 0 and desk.json("status")["command"] == {"left": 0, "right": 0}
    )
    until(lambda: frames["base_link"].transform.rotation == heard["odom"].pose.pose.orientation)
