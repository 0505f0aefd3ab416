//! The emulator as an in-memory serial port on tokio's clock, which tests can pause.

use super::SharedEmulator;
use khepera_protocol::Wire;
use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep_until};

const IDLE: Duration = Duration::from_millis(20);

pub struct MockPort {
    /// The host's settings. They start as the robot's own.
    pub wire: Wire,
    emulator: SharedEmulator,
    epoch: Instant,
    timer: Pin<Box<Sleep>>,
    received: Vec<u8>,
}

impl MockPort {
    /// `epoch` is when the robot was switched on.
    pub fn open(emulator: SharedEmulator, epoch: Instant) -> io::Result<Self> {
        if emulator.lock().is_unplugged(epoch.elapsed()) {
            return Err(io::ErrorKind::NotFound.into());
        }
        let wire = emulator.lock().wire();
        Ok(Self { wire, emulator, epoch, timer: Box::pin(sleep_until(epoch)), received: Vec::new() })
    }
}

impl AsyncRead for MockPort {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let port = self.get_mut();
        loop {
            let (mut emulator, now) = (port.emulator.lock(), port.epoch.elapsed());
            port.received.extend(emulator.advance(now));
            // After a hang-up a real port reads nothing, at once and for ever.
            if !port.received.is_empty() || emulator.is_unplugged(now) {
                let count = port.received.len().min(buffer.remaining());
                buffer.put_slice(port.received.drain(..count).as_slice());
                return Poll::Ready(Ok(()));
            }
            port.timer.as_mut().reset(port.epoch + emulator.next_due().unwrap_or(now + IDLE));
            drop(emulator);
            ready!(port.timer.as_mut().poll(context));
        }
    }
}

impl AsyncWrite for MockPort {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let (mut emulator, now) = (self.emulator.lock(), self.epoch.elapsed());
        if emulator.is_unplugged(now) {
            return Poll::Ready(Err(io::Error::from_raw_os_error(libc::EIO)));
        }
        emulator.receive_on(self.wire, now, bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
