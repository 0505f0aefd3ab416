//! An open serial port or connection. Either is one descriptor, which the guardian can share.

use super::{Address, serial, tcp};
use crate::linux::rivals;
use anyhow::Result;
use khepera_protocol::Wire;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::task::{Context, Poll, ready};
use std::{fmt, io, pin::Pin, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::unix::pipe;
use tokio_serial::{SerialPort, SerialStream, StopBits};

/// The guardian of a killed daemon holds the port for a moment longer.
const BUSY_ATTEMPTS: usize = 25;
const BUSY_PAUSE: Duration = Duration::from_millis(20);

/// Another program has locked the port.
#[derive(Debug, thiserror::Error)]
pub struct Busy(pub(super) Address);

impl fmt::Display for Busy {
    /// The holder is looked for only now, as most such errors are never shown.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(address) = self;
        let holder = match address.path() {
            Some(path) => rivals::named(path).unwrap_or(format!("the program that `sudo fuser -v {address}` names")),
            None => "the khepera command that holds it".into(),
        };
        write!(f, "{address} is busy; end {holder}. `khepera status` shows a running daemon, with sudo for a service")
    }
}

/// No robot can ever be there, so waiting is no use.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongAddress(pub(super) String);

enum Stream {
    Serial(SerialStream),
    /// tokio's pipes take any descriptor that does not block.
    Plain {
        reader: pipe::Receiver,
        writer: pipe::Sender,
    },
}

pub struct Port {
    stream: Stream,
    descriptor: OwnedFd,
    /// There if this process connected to a server.
    claim: Option<tcp::Claim>,
}

impl Port {
    /// For this process alone. It is opened only once, as closing a Bluetooth port can drop its link.
    pub async fn open(address: &Address) -> Result<Self> {
        for _ in 0..BUSY_ATTEMPTS {
            match Self::open_now(address).await {
                Err(error) if error.is::<Busy>() => tokio::time::sleep(BUSY_PAUSE).await,
                opened => return opened,
            }
        }
        Self::open_now(address).await
    }

    /// Fails with [`Busy`] without waiting.
    pub async fn open_now(address: &Address) -> Result<Self> {
        match address {
            Address::Serial(path) => {
                let descriptor = serial::open(path)?;
                Ok(Self { stream: Stream::Serial(serial::stream(descriptor.as_fd())?), descriptor, claim: None })
            }
            Address::Tcp(server) => {
                let (socket, claim) = tcp::connect(server).await?;
                Ok(Self { claim: Some(claim), ..Self::share(socket.as_fd())? })
            }
        }
    }

    /// Leaves the descriptor's settings and locks as they are, to the end.
    pub fn share(descriptor: BorrowedFd) -> io::Result<Self> {
        let reader = pipe::Receiver::from_owned_fd_unchecked(descriptor.try_clone_to_owned()?)?;
        let writer = pipe::Sender::from_owned_fd_unchecked(descriptor.try_clone_to_owned()?)?;
        Ok(Self { stream: Stream::Plain { reader, writer }, descriptor: descriptor.try_clone_to_owned()?, claim: None })
    }

    /// A server's line is set in its own configuration.
    pub fn tune(&mut self, wire: Wire) -> io::Result<()> {
        if let Stream::Serial(stream) = &mut self.stream {
            stream.set_stop_bits(if wire.stop_bits == 2 { StopBits::Two } else { StopBits::One })?;
            stream.set_baud_rate(wire.baud.into())?;
        }
        Ok(())
    }
}

impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}

impl AsyncRead for Port {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let read = ready!(match &mut self.stream {
            Stream::Serial(stream) => Pin::new(stream).poll_read(context, buffer),
            Stream::Plain { reader, .. } => Pin::new(reader).poll_read(context, buffer),
        });
        if self.claim.is_some() {
            tcp::acknowledge_at_once(self.as_fd());
        }
        Poll::Ready(read)
    }
}

impl AsyncWrite for Port {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        match &mut self.stream {
            Stream::Serial(stream) => Pin::new(stream).poll_write(context, bytes),
            Stream::Plain { writer, .. } => Pin::new(writer).poll_write(context, bytes),
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
