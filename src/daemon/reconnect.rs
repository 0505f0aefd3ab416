//! Closing a port that has failed, and opening it again for the same link.

use super::{Parting, Platform};
use crate::link::{Identity, Link};
use anyhow::Result;
use std::time::Duration;
use tokio::time::Instant;

const RECONNECT_INTERVAL: Duration = Duration::from_millis(100);

/// Every process must close an unplugged adapter, or it comes back under another name.
pub fn disconnect<P: Platform>(platform: &mut P, link: &mut Link<P::Port>) {
    link.port.detach();
    if link.is_stopped() { platform.release(Parting::AsTheyAre) } else { platform.release_port() }
}

/// One attempt. On success the robot has confirmed a stop, and no guardian has the new port yet.
pub async fn reconnect<P: Platform>(platform: &mut P, link: &mut Link<P::Port>) -> Result<Identity> {
    platform.sleep_until(Instant::now() + RECONNECT_INTERVAL).await;
    let mut port = platform.open().await?;
    platform.tune(&mut port, link.wire)?;
    link.port.attach(port);
    Ok(link.reidentify().await.inspect_err(|_| drop(link.port.detach()))?)
}
