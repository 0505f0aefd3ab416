//! Logging a live run. The tick only pushes to a queue; a thread of its own meets the disk.

use super::{Entry, Event, EventKind, Header, LiveEncoder, LogFile};
use anyhow::{Result, bail};
use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, Ordering::Relaxed},
    mpsc,
};
use std::{io, thread, time::Duration};

/// A minute or more of ticks, which rides out a slow memory card.
const QUEUE: usize = 2048;
/// Entries are dropped while more than this many bytes wait for a full disk.
const BACKLOG: usize = 1 << 16;
/// More entries than this waiting is no ordinary delay.
const STALLED: u64 = 100;
const WRITE_EVERY: Duration = Duration::from_millis(200);
/// So that a power cut costs at most a second.
const WRITES_PER_SYNC: u32 = 4;
const PATIENCE_AT_END: Duration = Duration::from_secs(3);

#[derive(Debug, Default)]
pub struct LogHealth {
    offered: AtomicU64,
    /// Taken from the queue, or dropped at its door.
    handled: AtomicU64,
    lost: AtomicU64,
    error: Mutex<Option<String>>,
}

impl LogHealth {
    /// Entries that never reached the log.
    pub fn lost(&self) -> u64 {
        self.lost.load(Relaxed)
    }

    pub fn error(&self) -> Option<String> {
        let waiting = self.offered.load(Relaxed).saturating_sub(self.handled.load(Relaxed));
        self.error.lock().ok()?.clone().or((waiting > STALLED).then(|| "the disk has stalled".into()))
    }
}

/// The tick's end of the queue.
pub struct Recorder {
    queue: rtrb::Producer<(u64, Entry)>,
    health: Arc<LogHealth>,
}

impl Recorder {
    pub fn record(&mut self, entry: Entry) {
        let number = self.health.offered.fetch_add(1, Relaxed);
        if self.queue.push((number, entry)).is_err() {
            self.health.handled.fetch_add(1, Relaxed);
            self.health.lost.fetch_add(1, Relaxed);
        }
    }
}

pub struct Recording {
    pub health: Arc<LogHealth>,
    close: mpsc::Sender<()>,
    closed: mpsc::Receiver<Result<()>>,
}

impl Recording {
    pub fn start(file: LogFile, header: Header) -> io::Result<(Recorder, Self)> {
        let ((producer, consumer), health) = (rtrb::RingBuffer::new(QUEUE), Arc::<LogHealth>::default());
        let ((close, closing), (done, closed)) = (mpsc::channel(), mpsc::channel());
        let shared = health.clone();
        thread::Builder::new()
            .name("log".into())
            .spawn(move || done.send(write_log(file, &header, consumer, &shared, &closing)))?;
        Ok((Recorder { queue: producer, health: health.clone() }, Self { health, close, closed }))
    }

    pub fn finish(self) -> Result<()> {
        drop(self.close);
        let Ok(result) = self.closed.recv_timeout(PATIENCE_AT_END) else { bail!("the disk has stalled") };
        result
    }
}

fn write_log(
    mut file: LogFile,
    header: &Header,
    mut queue: rtrb::Consumer<(u64, Entry)>,
    health: &LogHealth,
    closing: &mpsc::Receiver<()>,
) -> Result<()> {
    let (mut encoder, opening) = LiveEncoder::new(header)?;
    file.backlog = opening;
    let loss = |count: u64, time| {
        Entry::Event(Event {
            time,
            kind: EventKind::Loss,
            text: format!("{count} entries were lost to a full or stalled disk"),
        })
    };
    let (mut expected, mut last_time) = (0, Duration::ZERO);
    for round in 1u32.. {
        encoder.seal_into(&mut file.backlog);
        let error = file.write_backlog().err();
        let refusing = error.is_some() && file.backlog.len() > BACKLOG;
        if let Ok(mut shown) = health.error.lock() {
            *shown = error.map(|error| error.to_string());
        }
        if round.is_multiple_of(WRITES_PER_SYNC) {
            let _ = file.sync();
        }
        let last_round = closing.recv_timeout(WRITE_EVERY) != Err(mpsc::RecvTimeoutError::Timeout);
        while let Ok((number, entry)) = queue.pop() {
            health.handled.fetch_add(1, Relaxed);
            // The end is always kept, as it says how the run went.
            if refusing && !entry.ends_run() {
                health.lost.fetch_add(1, Relaxed);
                continue;
            }
            if number > expected {
                encoder.write(&loss(number - expected, entry.time()))?;
            }
            (expected, last_time) = (number + 1, entry.time());
            encoder.write(&entry)?;
        }
        if last_round {
            break;
        }
    }
    if let missing @ 1.. = health.offered.load(Relaxed) - expected {
        encoder.write(&loss(missing, last_time))?;
    }
    encoder.seal_into(&mut file.backlog);
    file.finish()
}
