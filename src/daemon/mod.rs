//! The running robot: its tick loop, states, guardian and control socket.

mod admission;
pub mod api;
mod battery;
mod chronicle;
pub mod client;
mod clock;
mod connection;
mod deployments;
mod errand;
mod extras;
mod findings;
mod guarded_port;
pub mod guardian;
mod handle;
mod history;
mod hold;
mod hold_set;
mod housekeeping;
mod inbox;
mod journal;
mod plan;
mod platform;
mod poll;
mod program;
mod recent;
mod reconnect;
mod saver;
mod server;
mod shutdown;
pub mod socket;
mod state;
mod status;
mod stop_client;
mod telemetry;
mod tick_loop;
mod wheels;

pub use api::{Answer, OtherPort, Request, SetupReply, ensure_own_port};
pub use chronicle::Chronicle;
pub use clock::SHORTEST_SLEEP;
pub use connection::{Connection, connect, identify_robot};
pub use deployments::{Chosen, Deployments, Wish};
pub use errand::Errand;
pub use handle::{Handle, Session, WAIT_STEP};
pub use history::{Decided, Sample};
pub use hold::{Audience, Hold};
pub use housekeeping::keep_house;
pub use inbox::{Expired, lifetime};
pub use plan::{Outcome, Plan, Summary, by_odometry};
pub use platform::{Machine, Parting, Platform};
pub use program::Punctuality;
pub use recent::Recent;
pub use server::{Listener, Respond};
pub use shutdown::{SHUTDOWN_TIMEOUT, StopUnconfirmed, shut_down};
pub use state::{HoldRules, Signal, State};
pub use status::{Facts, Status};
pub use stop_client::stop_holders;
pub use telemetry::{Progress, Telemetry};
pub use tick_loop::TickLoop;
pub use wheels::Wheels;

use std::sync::{Mutex, MutexGuard, PoisonError};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
