//! Run logs, as MCAP: writing, reading, replaying, exporting and reporting.

mod container;
mod digest;
mod encoder;
mod entry;
mod event;
mod export;
mod live;
mod log_file;
mod messages;
mod reader;
mod recorder;
mod replay;
mod report;
mod thinning;
mod tick_message;

pub use digest::{Digest, summary_table};
pub use encoder::{Encoder, recover};
use entry::Format;
pub use entry::{Entry, Header, TickRecord, Timing};
pub use event::{Event, EventKind};
pub use export::export;
pub use live::LiveEncoder;
pub use log_file::{LogFile, Space, add_index};
pub use reader::{Ending, LogReader};
pub use recorder::{LogHealth, Recorder, Recording};
pub use replay::{Difference, Replay, replay};
pub use report::report;
