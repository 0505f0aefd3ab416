//! A line between the daemon and an emulated robot, which follows a schedule of faults.

use super::schedule::{Direction, FaultPeriod, LineFault};
use khepera::random::Random;
use khepera::sim::Emulator;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep_until};

const IDLE_INTERVAL: Duration = Duration::from_millis(20);

/// The bytes in flight in one direction. They keep their order.
#[derive(Default)]
struct Channel {
    chunks: VecDeque<(Duration, Vec<u8>)>,
    /// Whether the line that is being sent is lost. None between lines.
    is_line_lost: Option<bool>,
}

pub struct Line {
    pub robot: Emulator,
    /// The non-zero speed commands that the host has written.
    pub move_count: usize,
    pub faults: Vec<FaultPeriod>,
    random: Random,
    epoch: Instant,
    channels: [Channel; 2],
}

fn is_move(request: &[u8]) -> bool {
    request.contains(&b'D') && request.iter().any(|byte| (b'1'..=b'9').contains(byte))
}

impl Line {
    pub fn new(robot: Emulator, random: Random) -> Self {
        Self { robot, move_count: 0, faults: Vec::new(), random, epoch: Instant::now(), channels: Default::default() }
    }

    pub fn now(&self) -> Duration {
        self.epoch.elapsed()
    }

    /// The robot's true speeds are zero, and no command in flight will change that.
    pub fn is_robot_stopped(&mut self) -> bool {
        self.advance();
        let mut in_flight = self.channels[Direction::ToRobot as usize].chunks.iter();
        self.robot.wheels() == Default::default() && !in_flight.any(|(_, request)| is_move(request))
    }

    fn find_disconnects(&self) -> impl Iterator<Item = &FaultPeriod> {
        self.faults.iter().filter(|period| matches!(period.fault, LineFault::Disconnect { .. }))
    }

    fn has_disconnected_since(&self, time: Duration) -> bool {
        self.find_disconnects().any(|period| period.span.start <= self.now() && time < period.span.end)
    }

    fn transmit(&mut self, direction: Direction, time: Duration, bytes: &[u8]) {
        let byte_time = self.robot.wire().time(1);
        // The host writes a request before its first byte is sent. The emulator yields a reply after its last.
        let start_time = match direction {
            Direction::ToRobot => time,
            Direction::ToHost => time.saturating_sub(self.robot.wire().time(bytes.len())),
        };
        let periods = || self.faults.iter().filter(|period| period.direction.is_none_or(|only| only == direction));
        let find_active = |time| periods().filter(move |period| period.span.contains(&time));
        let channel = &mut self.channels[direction as usize];
        let mut surviving = Vec::new();
        for (index, &byte) in (0..).zip(bytes) {
            let is_line_lost = *channel.is_line_lost.get_or_insert_with(|| {
                find_active(time)
                    .any(|period| matches!(period.fault, LineFault::Loss(chance) if self.random.chance(chance)))
            });
            let in_outage =
                find_active(start_time + byte_time * index).any(|period| matches!(period.fault, LineFault::Outage));
            surviving.extend((!is_line_lost && !in_outage).then_some(byte));
            channel.is_line_lost.take_if(|_| byte == b'\n');
        }
        let arrivals = find_active(time).map(|period| match period.fault {
            LineFault::Delay(delay) => time + delay,
            LineFault::Stall => period.span.end,
            _ => time,
        });
        let arrival = arrivals.chain(channel.chunks.back().map(|&(last, _)| last)).fold(time, Duration::max);
        channel.chunks.extend((!surviving.is_empty()).then_some((arrival, surviving)));
    }

    fn get_next_robot_event(&self) -> Option<Duration> {
        let next_request = self.channels[Direction::ToRobot as usize].chunks.front().map(|&(arrival, _)| arrival);
        self.robot.next_due().into_iter().chain(next_request).min()
    }

    /// Runs the robot up to now, event by event, so that each reply enters the line at its own time.
    fn advance(&mut self) {
        loop {
            let next_event = self.get_next_robot_event().filter(|&time| time <= self.now());
            let time = next_event.unwrap_or(self.now());
            let reply = self.robot.advance(time);
            self.transmit(Direction::ToHost, time, &reply);
            let requests = &mut self.channels[Direction::ToRobot as usize].chunks;
            if let Some((_, request)) = requests.pop_front_if(|(arrival, _)| *arrival <= time) {
                self.robot.receive(time, &request);
            }
            if next_event.is_none() {
                return;
            }
        }
    }

    fn pop_reply(&mut self) -> Option<Vec<u8>> {
        let now = self.now();
        let replies = &mut self.channels[Direction::ToHost as usize].chunks;
        let (arrival, reply) = replies.pop_front_if(|(arrival, _)| *arrival <= now)?;
        let is_dropped = self.find_disconnects().any(|period| {
            matches!(period.fault, LineFault::Disconnect { keeps_replies: false }) && period.span.contains(&arrival)
        });
        if is_dropped { self.pop_reply() } else { Some(reply) }
    }

    fn get_wake_time(&self) -> Instant {
        let next_reply = self.channels[Direction::ToHost as usize].chunks.front().map(|&(arrival, _)| arrival);
        let events = self.get_next_robot_event().into_iter().chain(next_reply);
        self.epoch + events.fold(self.now() + IDLE_INTERVAL, Duration::min)
    }
}

/// One connection to the line.
pub struct LinePort {
    line: Rc<RefCell<Line>>,
    open_time: Duration,
    timer: Pin<Box<Sleep>>,
    received: VecDeque<u8>,
}

impl LinePort {
    pub fn open(line: &Rc<RefCell<Line>>) -> io::Result<Self> {
        let open_time = line.borrow().now();
        if line.borrow().has_disconnected_since(open_time) {
            return Err(io::ErrorKind::NotFound.into());
        }
        let timer = Box::pin(sleep_until(Instant::now()));
        Ok(Self { line: line.clone(), open_time, timer, received: VecDeque::new() })
    }
}

impl AsyncRead for LinePort {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let port = self.get_mut();
        let mut line = port.line.borrow_mut();
        while !line.has_disconnected_since(port.open_time) {
            line.advance();
            port.received.extend(std::iter::from_fn(|| line.pop_reply()).flatten());
            if !port.received.is_empty() {
                let byte_count = port.received.len().min(buffer.remaining());
                buffer.put_slice(&port.received.drain(..byte_count).collect::<Vec<_>>());
                break;
            }
            port.timer.as_mut().reset(line.get_wake_time());
            ready!(port.timer.as_mut().poll(context));
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for LinePort {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let mut line = self.line.borrow_mut();
        if line.has_disconnected_since(self.open_time) {
            return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()));
        }
        line.advance();
        line.move_count += usize::from(is_move(bytes));
        let now = line.now();
        line.transmit(Direction::ToRobot, now, bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
