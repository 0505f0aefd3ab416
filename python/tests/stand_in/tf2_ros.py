"""PyPI has no wheel of tf2, so this sends each transform on a topic that the test can read."""

from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile

KEPT = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TransformBroadcaster:
    topic = "moving"

    def __init__(self, node):
        self.publisher = node.create_publisher(TransformStamped, self.topic, KEPT)

    def sendTransform(self, transforms):
        for transform in transforms if isinstance(transforms, list) else [transforms]:
            self.publisher.publish(transform)


class StaticTransformBroadcaster(TransformBroadcaster):
    topic = "fixed"
