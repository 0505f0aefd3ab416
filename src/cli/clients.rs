//! Serving a run's sockets and dashboard for as long as it lasts.

use crate::daemon::{Audience, Handle, Listener, Session, WAIT_STEP, keep_house};
use crate::runtime::block_on;
use crate::web::{Dashboard, TrueWorld};
use anyhow::Result;
use std::sync::{Arc, mpsc};
use std::thread;
use tokio::sync::oneshot;

/// Served on a thread that a stalled terminal cannot hold up, so that `stop` always gets through.
pub struct Clients {
    /// Dropping the first ends the service, and the second closes once it has ended.
    ends: Option<(oneshot::Sender<()>, mpsc::Receiver<()>)>,
}

impl Clients {
    pub fn serve(
        handle: &Arc<Handle>,
        [socket, beacon]: [Listener; 2],
        dashboard: Option<Dashboard>,
        world: Option<TrueWorld>,
    ) -> Result<Self> {
        let (handle, (end, mut on_end), (serving, on_ended)) = (handle.clone(), oneshot::channel(), mpsc::channel());
        let serve = async move || {
            let welcome = || Session::new(handle.clone(), Audience::Terminal);
            let served =
                async { tokio::join!(socket.serve(welcome), beacon.serve(welcome), keep_house(handle.clone())) };
            let last_answers = async {
                if let Some(dashboard) = dashboard
                    && let Err(error) = dashboard.serve(handle.clone(), world, &mut on_end).await
                {
                    tracing::error!("the dashboard cannot be served: {error}");
                }
                if !on_end.is_terminated() {
                    let _ = on_end.await;
                }
                // A client that waits for the arrival has yet to hear of it.
                tokio::time::sleep(2 * WAIT_STEP).await;
            };
            tokio::select! {
                (by_socket, by_beacon, ()) = served => Ok(by_socket.and(by_beacon)?),
                () = last_answers => Ok(()),
            }
        };
        thread::Builder::new().name("clients".into()).spawn(move || {
            let _serving = serving;
            block_on(serve())
        })?;
        Ok(Self { ends: Some((end, on_ended)) })
    }
}

impl Drop for Clients {
    fn drop(&mut self) {
        if let Some((end, on_ended)) = self.ends.take() {
            drop(end);
            // A save to a stalled disk must not keep the command from ending.
            let _ = on_ended.recv_timeout(std::time::Duration::from_secs(1));
        }
    }
}
