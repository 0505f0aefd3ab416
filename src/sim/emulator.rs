//! The wire in front of the firmware: pacing, delays and faults. Its caller brings the time.

use super::fault::{Glitch, lose_digit};
use super::firmware::{self, Chassis, Firmware};
use super::{Fault, Model, Simulator, uart::misheard};
use crate::random::{Random, Stream};
use khepera_protocol::{Baud, WheelSpeeds, Wire};
use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

/// Bytes reach the host in groups of this many, as through a UART's queue.
const GROUP: usize = 8;
/// Requests beyond this many unanswered ones are dropped, as by a full receive buffer.
const BACKLOG: usize = 16;
const MOST_WAITING_BYTES: usize = 4096;
/// What a server's own bus takes to answer.
const SERVER_DELAY: Duration = Duration::from_millis(1);

#[derive(Clone, Debug, Default)]
pub struct Wiring {
    /// That of a Khepera I or II. The others have only one.
    pub baud: Baud,
    pub reply_delay: Duration,
    pub faults: Vec<Fault>,
    pub seed: u64,
}

/// One request as the robot saw it.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// When the robot acted on it.
    pub at: Duration,
    pub request: Vec<u8>,
    /// As the firmware wrote it, before any fault.
    pub reply: Vec<u8>,
    /// What the wheels hold afterwards.
    pub wheels: WheelSpeeds,
}

fn ends_request(byte: u8) -> bool {
    b"\r\n".contains(&byte)
}

#[derive(Debug)]
pub struct Emulator {
    firmware: Box<dyn Firmware>,
    chassis: Chassis,
    wiring: Wiring,
    random: Random,
    now: Duration,
    line: Vec<u8>,
    inbound: VecDeque<(Duration, u8)>,
    outbound: VecDeque<(Duration, Vec<u8>)>,
    receiver_free: Duration,
    transmitter_free: Duration,
    /// The host's setting when it last wrote, if that was another rate.
    mistuned_host: Option<Wire>,
    journal: Option<Vec<Exchange>>,
}

impl Emulator {
    pub fn new(mut simulator: Simulator, wiring: Wiring) -> Self {
        simulator.suffer(&wiring.faults);
        let mut emulator = Self {
            firmware: firmware::of(simulator.specimen().model),
            chassis: Chassis::new(simulator),
            random: Random::new(Stream::Faults, wiring.seed),
            wiring,
            now: Duration::ZERO,
            line: Vec::new(),
            inbound: VecDeque::new(),
            outbound: VecDeque::new(),
            receiver_free: Duration::ZERO,
            transmitter_free: Duration::ZERO,
            mistuned_host: None,
            journal: None,
        };
        emulator.reboot();
        emulator
    }

    pub fn share(self) -> SharedEmulator {
        SharedEmulator(Arc::new(Mutex::new(self)))
    }

    pub fn simulator(&mut self) -> &mut Simulator {
        &mut self.chassis.simulator
    }

    pub fn wheels(&self) -> WheelSpeeds {
        self.chassis.commanded()
    }

    pub fn model(&self) -> Model {
        self.chassis.simulator.specimen().model
    }

    pub fn wire(&self) -> Wire {
        self.model().dialect().wire(Wire::two_stop_bits(self.wiring.baud))
    }

    /// Those on the wire may be changed at any time.
    pub fn faults(&mut self) -> &mut Vec<Fault> {
        &mut self.wiring.faults
    }

    /// The exchanges since the last call. None is kept until the first.
    pub fn take_journal(&mut self) -> Vec<Exchange> {
        self.journal.replace(Vec::new()).unwrap_or_default()
    }

    pub fn is_unplugged(&self, now: Duration) -> bool {
        self.wiring.faults.iter().any(|fault| matches!(fault, Fault::Unplug(span) if span.contains(&now)))
    }

    /// A IV's Linux crashes when its link is lost, and stays so until it is restarted.
    fn has_crashed(&self, now: Duration) -> bool {
        let mishaps = self.wiring.faults.iter().filter_map(|fault| match fault {
            Fault::Unplug(span) => Some((span.start, true)),
            Fault::Reboot(at) => Some((*at, false)),
            _ => None,
        });
        self.model() == Model::Khepera4
            && mishaps.filter(|&(at, _)| at <= now).max().is_some_and(|(_, is_lost)| is_lost)
    }

    fn is_cut_off(&self, now: Duration) -> bool {
        self.has_crashed(now) || self.wiring.faults.iter().any(|fault| fault.cuts_off(now))
    }

    fn jitter(&mut self) -> Duration {
        let range = self
            .wiring
            .faults
            .iter()
            .find_map(|fault| if let Fault::Jitter(range) = fault { Some(range) } else { None });
        range.map_or(Duration::ZERO, |range| {
            range.start + (range.end - range.start).mul_f32(self.random.between(0.0, 1.0))
        })
    }

    /// As [`Emulator::receive`], from a port with these settings.
    pub fn receive_on(&mut self, wire: Wire, now: Duration, bytes: &[u8]) {
        let (own, has_bluetooth) = (self.wire(), self.model().build().has_bluetooth);
        self.mistuned_host = (!has_bluetooth && wire.baud != own.baud).then_some(wire);
        if has_bluetooth || (wire.baud == own.baud && wire.stop_bits <= own.stop_bits) {
            self.receive(now, bytes);
        } else if wire.baud != own.baud {
            self.receive(now, &misheard(bytes, wire, own));
        }
    }

    /// The host began to write these bytes at `now`.
    pub fn receive(&mut self, now: Duration, bytes: &[u8]) {
        if self.is_cut_off(now) {
            return;
        }
        let (now, byte_time) = (now + self.jitter(), self.wire().time(1));
        let strays = |fault: &Fault| matches!(*fault, Fault::Stray(chance) if self.random.chance(chance));
        let stray = self.wiring.faults.iter().any(strays).then(|| self.random.bits() as u8 | 0x80);
        let mut waiting = self.inbound.iter().filter(|(_, byte)| ends_request(*byte)).count();
        for byte in stray.into_iter().chain(bytes.iter().copied()) {
            if waiting >= BACKLOG || self.inbound.len() >= MOST_WAITING_BYTES {
                break;
            }
            waiting += usize::from(ends_request(byte));
            self.receiver_free = self.receiver_free.max(now) + byte_time;
            self.inbound.push_back((self.receiver_free, byte));
        }
    }

    /// The firmware reads on only when it has finished its last reply.
    fn next_request(&self) -> Option<Duration> {
        let last = self.inbound.iter().find(|(_, byte)| ends_request(*byte)).or(self.inbound.back());
        last.map(|(arrived, _)| self.transmitter_free.max(*arrived))
    }

    /// When [`Emulator::advance`] next has something to do.
    pub fn next_due(&self) -> Option<Duration> {
        self.next_request().into_iter().chain(self.outbound.front().map(|(at, _)| *at)).min()
    }

    /// Runs up to `now`, and gives the bytes that have reached the host.
    pub fn advance(&mut self, now: Duration) -> Vec<u8> {
        while let Some(at) = self.next_request().filter(|&at| at <= now) {
            self.pass_time(at);
            while let Some((_, byte)) = self.inbound.pop_front_if(|(arrived, _)| *arrived <= at) {
                if let Some(request) = self.firmware.hear(byte, &mut self.line, &mut self.chassis) {
                    self.answer(request);
                    break;
                }
            }
        }
        self.pass_time(now);
        let mut bytes = Vec::new();
        while let Some((at, group)) = self.outbound.pop_front_if(|(at, _)| *at <= now) {
            if !self.is_cut_off(at) {
                bytes.extend(group);
            }
        }
        match self.mistuned_host {
            Some(host) => misheard(&bytes, self.wire(), host),
            None => bytes,
        }
    }

    fn pass_time(&mut self, until: Duration) {
        let (before, faults) = (self.now, &self.wiring.faults);
        self.now = until.max(before);
        self.chassis.run_until(until);
        if faults.iter().any(|fault| matches!(*fault, Fault::Reboot(at) if before < at && at <= until)) {
            self.reboot();
        }
    }

    fn reboot(&mut self) {
        self.inbound.clear();
        self.outbound.clear();
        self.transmitter_free = self.now;
        self.chassis.reset();
        let banner = self.firmware.banner(&mut self.chassis);
        self.transmit(banner);
    }

    fn answer(&mut self, mut request: Vec<u8>) {
        let glitch = self.wiring.faults.iter().find_map(|fault| match *fault {
            Fault::Chance(glitch, chance) => self.random.chance(chance).then_some(glitch),
            _ => None,
        });
        // A request that is one digit keeps it, as a firmware is never given an empty one.
        if glitch == Some(Glitch::RequestDigit) && request.len() > 1 {
            lose_digit(&mut request, &mut self.random);
        }
        let mut reply = self.firmware.answer(&request, &mut self.chassis).into_bytes();
        if let Some(journal) = &mut self.journal {
            journal.push(Exchange { at: self.now, request, reply: reply.clone(), wheels: self.chassis.commanded() });
        }
        self.transmitter_free = self.now + self.wiring.reply_delay;
        if self.firmware.is_server() {
            self.transmitter_free += SERVER_DELAY;
            self.inbound.retain(|(arrived, _)| *arrived > self.transmitter_free);
        }
        if reply.is_empty() {
            return;
        }
        let (at, pause) = match glitch {
            Some(Glitch::Late(delay)) => (0, delay),
            Some(Glitch::Split(pause)) => (self.random.below(reply.len()), pause),
            _ => (0, Duration::ZERO),
        };
        if let Some(glitch) = glitch {
            glitch.damage(&mut reply, &mut self.random);
        }
        self.transmit(&reply[..at]);
        self.transmitter_free += pause;
        self.transmit(&reply[at..]);
    }

    fn transmit(&mut self, bytes: &[u8]) {
        let batch = self
            .wiring
            .faults
            .iter()
            .find_map(|fault| if let Fault::Batch(interval) = fault { Some(*interval) } else { None });
        let delay = self.jitter();
        for group in bytes.chunks(GROUP) {
            self.transmitter_free += self.wire().time(group.len());
            let sent = self.transmitter_free + delay;
            let at = batch.map_or(sent, |interval| {
                Duration::from_nanos(sent.as_nanos().next_multiple_of(interval.as_nanos()) as u64)
            });
            self.outbound.push_back((at, group.to_vec()));
        }
    }
}

/// An emulator that its port and its watchers hold together.
#[derive(Clone, Debug)]
pub struct SharedEmulator(Arc<Mutex<Emulator>>);

impl SharedEmulator {
    pub fn lock(&self) -> MutexGuard<'_, Emulator> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
