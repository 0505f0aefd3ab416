//! Real-time priority: tried, never required.

use std::num::NonZeroU64;
use thread_priority::{
    RealtimeThreadSchedulePolicy, ThreadPriority, ThreadSchedulePolicy, set_thread_priority_and_policy,
    thread_native_id,
};

/// SCHED_FIFO priorities, all below the kernel's interrupt threads at 50.
#[derive(Clone, Copy)]
pub enum Rank {
    Loop = 40,
    Robot = 42,
    /// Above the loop, which may hang in a spin.
    Guardian = 45,
}

/// Asks for SCHED_FIFO on this thread, and says whether it was granted.
pub fn request(rank: Rank) -> bool {
    // Without it, the kernel may end an ordinary thread's sleeps 50 µs late.
    let _ = rustix::thread::set_current_timer_slack(NonZeroU64::new(1));
    let Ok(priority) = (rank as u8).try_into() else {
        return false;
    };
    let fifo = ThreadSchedulePolicy::Realtime(RealtimeThreadSchedulePolicy::Fifo);
    set_thread_priority_and_policy(thread_native_id(), ThreadPriority::Crossplatform(priority), fifo).is_ok()
}
