//! Timing on the wire.

use crate::support::process::{Desk, Running, Site, text};
use crate::support::{RELATIVES, built_in_world, emulator, robot_of, specimen, wiring};
use crate::{python, quantile, run_peer, with_busy_cores};
use khepera::linux::realtime;
use khepera::record::{Entry, LogReader};
use khepera::sim::{Exchange, Model, Wiring, WorldFile};
use khepera_protocol::Wire;
use rustix::process::Signal;
use std::time::{Duration, Instant};

/// The ms from a proximity sample to the `D` after it at this quantile, and what of that is not wire time.
fn sample_to_command(journal: &[Exchange], wire: Wire, share: f64) -> (f64, f64) {
    let pairs = journal.iter().enumerate().filter(|(_, sample)| sample.request == b"N").filter_map(|(at, sample)| {
        let command = journal[at..].iter().find(|later| later.request.starts_with(b"D"))?;
        let total = (command.at - sample.at).as_secs_f64() * 1e3;
        // A III ends with LF CR, and nobody need wait for the CR.
        let reply = sample.reply.split_inclusive(|&byte| byte == b'\n').next()?;
        let on_wire = wire.time(reply.len() + command.request.len() + 1).as_secs_f64() * 1e3;
        Some((total, total - on_wire))
    });
    let (totals, excesses) = pairs.unzip();
    (quantile(totals, share), quantile(excesses, share))
}

pub fn latency() {
    let second_khepera = [9600, 38400, 115200].map(|baud| (Model::Khepera2, baud));
    for (model, baud) in second_khepera.into_iter().chain(RELATIVES.map(|model| (model, 115200))) {
        let world = WorldFile::load("three-box", model.profile().geometry.radius()).unwrap();
        let robot = robot_of(model, 0, world, Wiring { baud: baud.try_into().unwrap(), ..wiring(&[]) });
        let (desk, wire) = (Desk::new(), robot.lock().wire());
        let _server = desk.plug(&robot);
        let mut daemon = desk.start(&format!("run --port tty --baud {baud} --goal none --duration 10s --web"));
        let mut viewer = Site::of(&mut daemon).viewer().unwrap();
        robot.lock().take_journal();
        while viewer.read().is_ok() {}
        daemon.wait();
        let journal = robot.lock().take_journal();
        let (ours, our_excess) = sample_to_command(&journal, wire, 0.5);
        // The peer repeats one of the daemon's ticks.
        let ticks: Vec<_> = journal.split_inclusive(|exchange| exchange.request.starts_with(b"D")).collect();
        let tick = ticks[ticks.len() / 2].iter().map(|exchange| text(&exchange.request));
        let line = [baud.to_string(), wire.stop_bits.to_string()];
        run_peer(python("pyserial_client.py").arg(desk.path("tty")).args(line).args(tick));
        let (peer, peer_excess) = sample_to_command(&robot.lock().take_journal(), wire, 0.5);
        println!(
            "{} at {baud} baud: sample to D {ours:.2} ms, {our_excess:.3} ms over the wire; pyserial {peer:.2} ms, {peer_excess:.3} ms over",
            model.name()
        );
    }
}

/// A Python loop as the controller, beside the built-in one.
pub fn program() {
    const TICKS: usize = 6000;
    let (desk, robot) = (Desk::new(), emulator(built_in_world("three-box"), specimen(0), wiring(&[])));
    let _server = desk.plug(&robot);
    let over_wire = || {
        let journal = robot.lock().take_journal();
        [0.5, 0.99].map(|share| sample_to_command(&journal, robot.lock().wire(), share).1)
    };
    let daemon = desk.start("run --port tty --goal none --auto-resume --controller external --socket socket");
    desk.status_when(|_| true);
    over_wire();
    let Some(passed) = run_peer(python("program_loop.py").arg(desk.path("socket")).arg(TICKS.to_string())) else {
        return;
    };
    let ([median, tail], status) = (over_wire(), desk.json("status --socket socket --json"));
    println!("saw {TICKS} of {passed} ticks; {}", status["program"]);
    daemon.signal(Signal::TERM);
    daemon.wait();
    over_wire();
    desk.ok("run --port tty --goal none --auto-resume --duration 60s");
    let [own_median, own_tail] = over_wire();
    println!(
        "sample to D, over the wire time: median {median:.3} ms, 99th percentile {tail:.3} ms; with rcs {own_median:.3} and {own_tail:.3} ms"
    );
}

const PERIOD: Duration = Duration::from_millis(20);
const PERIODS: u32 = 1000;

fn interval_errors(fifo: bool) -> Vec<f64> {
    // The daemon asks for this too.
    rustix::thread::set_current_timer_slack(std::num::NonZeroU64::new(1)).unwrap();
    assert!(!fifo || realtime::request(realtime::Rank::Loop));
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
        let (mut interval, mut times) = (tokio::time::interval(PERIOD), Vec::new());
        for _ in 0..PERIODS {
            interval.tick().await;
            times.push(Instant::now());
        }
        times.windows(2).map(|pair| (pair[1] - pair[0]).abs_diff(PERIOD).as_secs_f64() * 1e6).collect()
    })
}

fn daemon_errors(fifo: bool) -> Vec<f64> {
    let (desk, robot) = (
        Desk::new(),
        emulator(built_in_world("three-box"), specimen(0), Wiring { baud: 115200.try_into().unwrap(), ..wiring(&[]) }),
    );
    let _server = desk.plug(&robot);
    let line = format!(
        "run --port tty --baud 115200 --goal none --auto-resume --tick {PERIOD:?} --duration {:?} --log log",
        PERIOD * PERIODS
    );
    let mut command = if fifo { desk.command(&line) } else { desk.command_without_root(&line) };
    let (code, said) = Running::spawn(&mut command).wait();
    assert!(code == Some(0) && said.contains(if fifo { "real-time priority" } else { "ordinary priority" }), "{said}");
    let ticks = LogReader::open(&desk.path("log"))
        .unwrap()
        .filter_map(|entry| if let Entry::Tick(tick) = entry { Some(tick) } else { None });
    let starts: Vec<f64> = ticks
        .map(|tick| tick.input.tick as f64 * PERIOD.as_secs_f64() * 1e6 + f64::from(tick.timing.late_us))
        .collect();
    starts.windows(2).map(|pair| (pair[1] - pair[0] - PERIOD.as_secs_f64() * 1e6).abs()).collect()
}

pub fn period() {
    let may_fifo = std::thread::spawn(|| realtime::request(realtime::Rank::Loop)).join().unwrap();
    for (fifo, busy) in
        [(true, false), (true, true), (false, false), (false, true)].into_iter().filter(|&(fifo, _)| may_fifo || !fifo)
    {
        let both = || {
            // In turn: side by side, each would keep the processor awake for the other.
            let peer = std::thread::spawn(move || interval_errors(fifo)).join().unwrap();
            [daemon_errors(fifo), peer].map(|errors| quantile(errors, 0.99))
        };
        let [ours, peer] = if busy { with_busy_cores(both) } else { both() };
        let (scheduler, load) = (if fifo { "SCHED_FIFO" } else { "ordinary" }, if busy { "busy" } else { "idle" });
        println!(
            "{scheduler}, {load}: 99th percentile {ours:.0} µs; tokio's interval {peer:.0} µs, {:.1} times ours",
            peer / ours
        );
    }
}
