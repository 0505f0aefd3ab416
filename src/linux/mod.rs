//! What only Linux offers: real-time priority, sockets without a file, news of sleep, and who may use a device.

pub mod access;
pub mod beacon;
pub mod realtime;
pub mod rivals;
pub mod sleep;
