//! The link to a robot: the port, one exchange with a deadline, and keeping in step.

mod address;
mod budget;
mod capabilities;
mod exchange;
mod framed;
mod handshake;
mod identity;
mod pending;
mod port;
pub mod serial;
mod stop;
mod tcp;
mod timing;

pub use address::Address;
pub use budget::{RoundTrip, TickError, choose_tick, default_tick};
pub use exchange::{Link, LinkCounters, LinkError, unless_closed};
pub use framed::Transport;
pub use handshake::{HandshakeError, Patience};
pub use identity::Identity;
pub use port::{Busy, Port, WrongAddress};
