//! The simulator, and the emulator: the simulator behind the wire protocol.

mod desk;
mod emulator;
mod family;
mod fault;
mod firmware;
mod lighting;
mod mishap;
mod mock;
mod model;
pub mod pole;
mod pty;
mod route;
mod shape;
mod simulator;
mod specimen;
mod uart;
mod world;
mod world_file;

pub use desk::Desk;
pub use emulator::{Emulator, Exchange, SharedEmulator, Wiring};
pub use family::{Family, Trial};
pub use fault::Fault;
pub use lighting::{Fitting, Lamp, Sun};
pub use mishap::{Harm, Mishap};
pub use mock::MockPort;
pub use model::Model;
pub use pty::PtyServer;
pub use shape::{Disc, Segment};
pub use simulator::{Simulator, Step};
pub use specimen::Specimen;
pub use world::{Mover, Surfaces, World};
pub use world_file::WorldFile;
