//! From raw readings to millimetres, bearings and classes. No I/O and no clock.

pub mod codify;
mod curve;
mod doubt;
pub mod fit;
mod heed;
pub mod held_out;
mod light;
mod odometry;
mod profile;
mod proximity;
mod robot;
pub mod stored;
mod units;

pub use curve::Curve;
pub use heed::Heed;
pub use light::{LightTransform, Sighting};
pub use odometry::{Odometer, Odometry, Reckoning};
pub use profile::{Geometry, GroundSensors, Mount, Profile, Thresholds};
pub use proximity::{Gaps, ProximityTransform, SensorTransform};
pub use robot::{Robot, Sensor, SensorName, SensorSet, Zone};
pub use units::{Mm, Pose, wrap_angle};
