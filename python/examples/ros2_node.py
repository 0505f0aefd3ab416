"""A ROS 2 node for the daemon's robot: cmd_vel in; odom, tf and range_0, range_1 and so on out.

To try it:

    khepera run --emulate --controller external --goal none &
    python ros2_node.py
"""

import contextlib
import math
import time

import rclpy
from geometry_msgs.msg import Quaternion, TransformStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Range
from std_msgs.msg import Header

import khepera

try:
    import tf2_ros
except ImportError:
    tf2_ros = None

# The wheels stop when the last cmd_vel is this many seconds old.
COMMAND_SECONDS = 0.5
# Nominal: no profile states it.
FIELD_OF_VIEW = math.radians(30)


def turned(heading: float) -> Quaternion:
    return Quaternion(z=math.sin(heading / 2), w=math.cos(heading / 2))


class Bridge:
    def __init__(self, node: Node, body: khepera.Body) -> None:
        self.node, self.body = node, body
        self.speeds, self.expires = (0.0, 0.0), 0.0
        node.create_subscription(Twist, "cmd_vel", self.take_command, 1)
        self.odometry = node.create_publisher(Odometry, "odom", 10)
        self.ranges = [node.create_publisher(Range, f"range_{i}", 10) for i in range(len(body.sensors))]
        if tf2_ros is None:
            node.get_logger().warning("tf2_ros is not installed, so there is no tf")
            return
        self.frames, self.mounts = tf2_ros.TransformBroadcaster(node), tf2_ros.StaticTransformBroadcaster(node)
        mounts = [self.transform("base_link", f"range_{i}", khepera.Pose(*at)) for i, at in enumerate(body.sensors)]
        self.mounts.sendTransform(mounts)

    def take_command(self, twist: Twist) -> None:
        ahead, turn = 1000 * twist.linear.x, twist.angular.z * self.body.wheelbase_mm / 2
        left, right = ahead - turn, ahead + turn
        self.speeds = (left, right) if math.isfinite(left) and math.isfinite(right) else (0.0, 0.0)
        self.expires = time.monotonic() + COMMAND_SECONDS

    def wanted(self) -> tuple[float, float]:
        return self.speeds if time.monotonic() < self.expires else (0.0, 0.0)

    def header(self, frame: str) -> Header:
        return Header(stamp=self.node.get_clock().now().to_msg(), frame_id=frame)

    def transform(self, parent: str, child: str, pose: khepera.Pose) -> TransformStamped:
        message = TransformStamped(header=self.header(parent), child_frame_id=child)
        message.transform.translation.x, message.transform.translation.y = pose.x / 1000, pose.y / 1000
        message.transform.rotation = turned(pose.heading)
        return message

    def publish(self, seen: khepera.Seen) -> None:
        (x, y, heading), (left, right) = seen.pose, seen.speeds_mm_s
        odometry = Odometry(header=self.header("odom"), child_frame_id="base_link")
        odometry.pose.pose.position.x, odometry.pose.pose.position.y = x / 1000, y / 1000
        odometry.pose.pose.orientation = turned(heading)
        # The doubt is two deviations.
        odometry.pose.covariance[0] = odometry.pose.covariance[7] = (seen.pose_doubt_mm / 2000) ** 2
        odometry.twist.twist.linear.x = (left + right) / 2000
        odometry.twist.twist.angular.z = (right - left) / self.body.wheelbase_mm
        self.odometry.publish(odometry)
        if tf2_ros is not None:
            self.frames.sendTransform(self.transform("odom", "base_link", seen.pose))
        for i, gap in enumerate(seen.gaps_mm.tolist() if seen.fresh else []):
            message = Range(header=self.header(f"range_{i}"), radiation_type=Range.INFRARED)
            message.field_of_view, message.max_range = FIELD_OF_VIEW, self.body.range_mm / 1000
            message.range = gap / 1000 if gap < self.body.range_mm else math.inf
            self.ranges[i].publish(message)


def main() -> None:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Node("khepera")
    with contextlib.suppress(KeyboardInterrupt), khepera.connect() as robot:
        bridge = Bridge(node, robot.body)
        for seen in robot:
            rclpy.spin_once(node, timeout_sec=0)
            # The answer goes first, as the tick waits for it.
            robot.drive(*bridge.wanted())
            bridge.publish(seen)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
