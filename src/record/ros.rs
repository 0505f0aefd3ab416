//! ROS 2's standard messages, in metres. Each struct has its definition's fields in their order.

use glam::Vec2;
use khepera_calibration::{Odometry as Wheels, Pose as FlatPose};
use khepera_protocol::WheelSpeeds;
use serde::Serialize;
use std::time::Duration;

/// Paragraphs of a type's name and its fields.
const DEFINITIONS: &str = include_str!("schemas/standard.txt");
pub const ODOM: &str = "odom";
pub const BASE: &str = "base_link";

fn fields_of(name: &str) -> Option<&'static str> {
    DEFINITIONS.trim_end().split("\n\n").find_map(|paragraph| paragraph.strip_prefix(name)?.strip_prefix('\n'))
}

/// A type's definition, followed by those that it uses, as a `ros2msg` schema has them.
pub fn schema(type_name: &str) -> String {
    let root = fields_of(&type_name.replace("/msg/", "/")).expect("every standard type is defined");
    let (mut text, mut unread, mut used) = (root.to_owned(), vec![root], Vec::new());
    while let Some(fields) = unread.pop() {
        for name in fields.lines().filter_map(|line| line.split([' ', '[']).next()) {
            if let Some(fields) = fields_of(name).filter(|_| !used.contains(&name)) {
                text += &format!("\n{}\nMSG: {name}\n{fields}", "=".repeat(80));
                used.push(name);
                unread.push(fields);
            }
        }
    }
    text + "\n"
}

#[derive(Clone, Copy, Serialize)]
pub struct Header<'a> {
    stamp: (i32, u32),
    frame_id: &'a str,
}

impl<'a> Header<'a> {
    pub fn new(since_1970: Duration, frame_id: &'a str) -> Self {
        Self { stamp: (since_1970.as_secs() as i32, since_1970.subsec_nanos()), frame_id }
    }
}

/// A `Transform` has the same fields.
#[derive(Clone, Copy, Serialize)]
pub struct Pose {
    position: [f64; 3],
    orientation: [f64; 4],
}

impl From<FlatPose> for Pose {
    fn from(pose: FlatPose) -> Self {
        let (sin, cos) = libm::sincos(f64::from(pose.heading) / 2.0);
        let position = pose.position.extend(0.0).to_array().map(|mm| f64::from(mm) / 1000.0);
        Self { position, orientation: [0.0, 0.0, sin, cos] }
    }
}

#[derive(Serialize)]
pub struct Twist {
    linear: [f64; 3],
    angular: [f64; 3],
}

impl Twist {
    pub fn new(speeds: WheelSpeeds, wheels: &Wheels) -> Self {
        let [left, right] = [speeds.left, speeds.right].map(|units| f32::from(units) * wheels.pulse_rate);
        let (mm_s, radians_s) = wheels.motion(left, right);
        Self { linear: [f64::from(mm_s) / 1000.0, 0.0, 0.0], angular: [0.0, 0.0, radians_s.into()] }
    }
}

/// `PoseStamped` or `TwistStamped`.
#[derive(Serialize)]
pub struct Stamped<'a, T>(pub Header<'a>, pub T);

/// A `TFMessage` is a list of these.
#[derive(Serialize)]
pub struct TransformStamped<'a> {
    pub header: Header<'a>,
    pub child_frame_id: &'a str,
    pub transform: Pose,
}

/// Zeros, which ROS reads as unknown.
#[derive(Default, Serialize)]
pub struct Covariance([[f64; 6]; 6]);

#[derive(Serialize)]
pub struct Odometry<'a> {
    pub header: Header<'a>,
    pub child_frame_id: &'a str,
    pub pose: (Pose, Covariance),
    pub twist: (Twist, Covariance),
}

#[derive(Serialize)]
pub struct Range<'a> {
    header: Header<'a>,
    radiation_type: u8,
    field_of_view: f32,
    /// The least, the most, and what was measured.
    ranges: [f32; 3],
    variance: f32,
}

impl<'a> Range<'a> {
    const INFRARED: u8 = 1;
    /// In radians. No profile states it, so this is only for drawing.
    const CONE: f32 = 0.5;

    pub fn new(header: Header<'a>, ranges_mm: [f32; 3]) -> Self {
        let ranges = ranges_mm.map(|mm| mm / 1000.0);
        Self { header, radiation_type: Self::INFRARED, field_of_view: Self::CONE, ranges, variance: 0.0 }
    }
}

/// A name, an offset, a type and a count.
type PointField = (&'static str, u32, u8, u32);

#[derive(Serialize)]
pub struct PointCloud2<'a> {
    header: Header<'a>,
    height: u32,
    width: u32,
    fields: &'static [PointField],
    is_bigendian: bool,
    point_step: u32,
    row_step: u32,
    data: Vec<u8>,
    is_dense: bool,
}

impl<'a> PointCloud2<'a> {
    const FLOAT32: u8 = 7;
    const POINT_BYTES: u32 = 12;

    pub fn new(header: Header<'a>, points_mm: impl Iterator<Item = Vec2>) -> Self {
        let metres = points_mm.flat_map(|point| (point / 1000.0).extend(0.0).to_array());
        let data: Vec<u8> = metres.flat_map(f32::to_le_bytes).collect();
        Self {
            header,
            height: 1,
            width: data.len() as u32 / Self::POINT_BYTES,
            fields: &[("x", 0, Self::FLOAT32, 1), ("y", 4, Self::FLOAT32, 1), ("z", 8, Self::FLOAT32, 1)],
            is_bigendian: false,
            point_step: Self::POINT_BYTES,
            row_step: data.len() as u32,
            data,
            is_dense: true,
        }
    }
}
