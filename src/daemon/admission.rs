//! Bounds the clients of a socket, so that none can use up the descriptors that a stop needs.

use rustix::process::{Resource, getrlimit};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::{sync::Semaphore, task::AbortHandle, time::timeout};

const MAX_CLIENTS: u64 = 64;
/// A process has two sockets, each with as many temporary clients again, and they share a quarter of its descriptors.
const DESCRIPTORS_PER_CLIENT: u64 = 16;
/// Idle clients must not lock out a stop, so a client beyond the limit is still served for this long.
const TEMPORARY_CLIENT_TIMEOUT: Duration = Duration::from_secs(2);

/// Set while a client waits for the answer to a stop.
#[derive(Clone, Default)]
pub struct StopFlag(Arc<AtomicBool>);

impl StopFlag {
    pub fn set(&self, is_stopping: bool) {
        self.0.store(is_stopping, Ordering::Relaxed);
    }
}

pub struct Admission {
    capacity: usize,
    permits: Arc<Semaphore>,
    /// Oldest first.
    temporary_clients: VecDeque<(AbortHandle, StopFlag)>,
}

impl Admission {
    pub fn new() -> Self {
        let descriptor_limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let capacity = (descriptor_limit / DESCRIPTORS_PER_CLIENT).clamp(1, MAX_CLIENTS) as usize;
        Self { capacity, permits: Arc::new(Semaphore::new(capacity)), temporary_clients: VecDeque::new() }
    }

    /// Serves a new client. If there is no room, the oldest temporary one that is not stopping the robot is closed.
    pub fn admit<F: Future<Output: Send> + Send + 'static>(&mut self, serve: impl FnOnce(StopFlag) -> F) {
        let stop_flag = StopFlag::default();
        let connection = serve(stop_flag.clone());
        if let Ok(permit) = self.permits.clone().try_acquire_owned() {
            tokio::spawn(async move {
                connection.await;
                drop(permit);
            });
            return;
        }
        let clients = &mut self.temporary_clients;
        clients.retain(|(task, _)| !task.is_finished());
        if clients.len() >= self.capacity {
            let index = clients.iter().position(|(_, flag)| !flag.0.load(Ordering::Relaxed)).unwrap_or(0);
            clients.remove(index).inspect(|(task, _)| task.abort());
        }
        let task = tokio::spawn(async { drop(timeout(TEMPORARY_CLIENT_TIMEOUT, connection).await) });
        clients.push_back((task.abort_handle(), stop_flag));
    }
}
