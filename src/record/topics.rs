//! A log's topics, and the messages that each entry gives on them.

use super::messages::{EVENT, EventMessage, TICK, encode};
use super::ros::{self, BASE, Covariance, ODOM, Odometry, PointCloud2, Range, Stamped, TransformStamped, Twist};
use super::{Entry, Header, TickRecord, tick_message::TickMessage};
use crate::plot::circle;
use anyhow::Result;
use glam::Vec2;
use khepera_calibration::{Pose, Robot};
use mcap::records::MessageHeader;
use std::time::{Duration, UNIX_EPOCH};

/// The topics for viewers take five times the room of a tick. So they follow every tick only at
/// first, and then come this often.
const VIEWED_IN_FULL: Duration = Duration::from_secs(600);
const VIEWED_EVERY: Duration = Duration::from_secs(2);
/// Reliable and transient-local, so that a viewer that joins a playback late still gets the message.
const LATCHED: &str = "- history: 1\n  depth: 1\n  reliability: 1\n  durability: 1\n  deadline: {sec: 0, nsec: 0}\n  lifespan: {sec: 0, nsec: 0}\n  liveliness: 1\n  liveliness_lease_duration: {sec: 0, nsec: 0}\n  avoid_ros_namespace_conventions: false";

/// In the order of [`Messages::channels`]. Each sensor's range follows the first.
#[derive(Clone, Copy)]
enum Place {
    Tick,
    Pose,
    Event,
    Tf,
    TfStatic,
    Odometry,
    Command,
    Body,
    Obstacles,
    FirstRange,
}

pub struct Channel {
    pub topic: String,
    pub type_name: &'static str,
    pub schema: String,
    pub qos: &'static str,
}

/// Turns entries into messages, numbered within each channel.
pub struct Messages {
    started: Duration,
    robot: Robot,
    sensor_frames: Vec<String>,
    /// When viewers next get a tick. None before the first.
    next_view: Option<Duration>,
    sequences: Vec<u32>,
    buffer: Vec<u8>,
}

/// Sends messages of one time.
struct Post<'a, F> {
    at: Duration,
    sequences: &'a mut [u32],
    buffer: &'a mut Vec<u8>,
    sink: F,
}

impl<F: FnMut(&MessageHeader, &[u8]) -> Result<()>> Post<'_, F> {
    fn send(&mut self, place: usize, message: &impl serde::Serialize) -> Result<()> {
        encode(message, self.buffer)?;
        self.sequences[place] = self.sequences[place].wrapping_add(1);
        let (time, sequence) = (self.at.as_nanos() as u64, self.sequences[place]);
        (self.sink)(
            &MessageHeader { channel_id: place as u16 + 1, sequence, log_time: time, publish_time: time },
            self.buffer,
        )
    }

    fn mounts(&mut self, robot: &Robot, frames: &[String]) -> Result<()> {
        let header = ros::Header::new(self.at, BASE);
        let mounts = robot.sensors.iter().zip(frames).map(|(sensor, frame)| {
            let transform = Pose { position: sensor.position, heading: sensor.axis.to_angle() }.into();
            TransformStamped { header, child_frame_id: frame, transform }
        });
        self.send(Place::TfStatic as usize, &mounts.collect::<Vec<_>>())
    }

    /// What a missing reply would have told is left out.
    fn view(
        &mut self,
        TickRecord { input, decision, .. }: &TickRecord,
        robot: &Robot,
        frames: &[String],
    ) -> Result<()> {
        let (at, profile, pose) = (self.at, &robot.profile, decision.pose().into());
        let [header, on_robot] = [ODOM, BASE].map(|frame| ros::Header::new(at, frame));
        self.send(Place::Command as usize, &Stamped(on_robot, Twist::new(decision.speeds(), &profile.odometry)))?;
        if input.readings.counters.is_some() {
            self.send(Place::Tf as usize, &vec![TransformStamped { header, child_frame_id: BASE, transform: pose }])?;
            let radius = profile.geometry.radius();
            let rim_and_nose = circle(Vec2::ZERO, radius).step_by(3).skip(1).chain([Vec2::X * radius / 2.0]);
            self.send(Place::Body as usize, &PointCloud2::new(on_robot, rim_and_nose))?;
        }
        if let Some(speeds) = input.readings.counters.and(input.readings.speeds) {
            let (pose, twist) =
                ((pose, Covariance::default()), (Twist::new(speeds, &profile.odometry), Covariance::default()));
            self.send(Place::Odometry as usize, &Odometry { header, child_frame_id: BASE, pose, twist })?;
        }
        if input.readings.proximity.is_some() {
            self.send(Place::Obstacles as usize, &PointCloud2::new(header, decision.obstacle_points(robot)))?;
            for (i, (frame, gap)) in frames.iter().zip(decision.estimate.gaps.0.iter()).enumerate() {
                let gaps = [0.0, profile.proximity.sensor(i).range().0.max(gap.0), gap.0];
                let range = Range::new(ros::Header::new(at, frame), gaps.map(|mm| robot.sensors[i].inset + mm));
                self.send(Place::FirstRange as usize + i, &range)?;
            }
        }
        Ok(())
    }
}

impl Messages {
    pub fn new(header: &Header) -> Result<Self> {
        let robot = Robot::new(header.setup.profile.clone());
        Ok(Self {
            started: header.started.duration_since(UNIX_EPOCH)?,
            sensor_frames: (0..robot.sensors.len()).map(|sensor| format!("sensor_{sensor}")).collect(),
            next_view: None,
            sequences: vec![0; Place::FirstRange as usize + robot.sensors.len()],
            buffer: Vec::new(),
            robot,
        })
    }

    /// A channel's number is its place here, from 1.
    pub fn channels(&self) -> Vec<Channel> {
        let standard = |topic: &str, type_name| Channel {
            topic: topic.into(),
            type_name,
            schema: ros::schema(type_name),
            qos: "",
        };
        let [tick, event] = [TICK, EVENT].map(|own| Channel {
            topic: own.name.into(),
            type_name: own.type_name,
            schema: own.schema.into(),
            qos: "",
        });
        let fixed = [
            tick,
            standard("/khepera/pose", "geometry_msgs/msg/PoseStamped"),
            event,
            standard("/tf", "tf2_msgs/msg/TFMessage"),
            Channel { qos: LATCHED, ..standard("/tf_static", "tf2_msgs/msg/TFMessage") },
            standard("/khepera/odom", "nav_msgs/msg/Odometry"),
            // Not /cmd_vel, or playing a log back would drive any robot that listens.
            standard("/khepera/cmd_vel", "geometry_msgs/msg/TwistStamped"),
            standard("/khepera/body", "sensor_msgs/msg/PointCloud2"),
            standard("/khepera/obstacles", "sensor_msgs/msg/PointCloud2"),
        ];
        let range = |sensor| standard(&format!("/khepera/range_{sensor}"), "sensor_msgs/msg/Range");
        fixed.into_iter().chain((0..self.sensor_frames.len()).map(range)).collect()
    }

    pub fn emit(&mut self, entry: &Entry, sink: impl FnMut(&MessageHeader, &[u8]) -> Result<()>) -> Result<()> {
        let at = self.started + entry.time();
        let mut post = Post { at, sequences: &mut self.sequences, buffer: &mut self.buffer, sink };
        let tick = match entry {
            Entry::Tick(tick) => tick,
            Entry::Event(event) => return post.send(Place::Event as usize, &EventMessage::from(event)),
        };
        post.send(Place::Tick as usize, &TickMessage::from(tick))?;
        post.send(Place::Pose as usize, &Stamped(ros::Header::new(at, ODOM), ros::Pose::from(tick.decision.pose())))?;
        match self.next_view {
            None => post.mounts(&self.robot, &self.sensor_frames)?,
            Some(due) if tick.time < due || tick.left_out > 0 => return Ok(()),
            Some(_) => {}
        }
        self.next_view = Some(tick.time + if tick.time < VIEWED_IN_FULL { Duration::ZERO } else { VIEWED_EVERY });
        post.view(tick, &self.robot, &self.sensor_frames)
    }
}
