//! Emulated robots for tests and benchmarks: on a mock port in paused time, or on a terminal.

pub mod mock;
pub mod process;
pub mod serial_server;

use khepera::control::{ControllerFile, Decision, Goal, Guards, Input, Pilot, Setup};
use khepera::random::{Random, Stream};
use khepera::record::{Ending, Entry, LogReader, TickRecord};
use khepera::sim::{Emulator, Model, SharedEmulator, Simulator, Specimen, Trial, Wiring, World, WorldFile};
use khepera_calibration::{Profile, stored::Stored};
use std::{
    path::Path,
    sync::{Arc, LazyLock},
    time::Duration,
};

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
pub const RELATIVES: [Model; 5] = [Model::Khepera3, Model::Khepera3Old, Model::Khepera4, Model::EPuck, Model::EPuck2];
pub const TICK: Duration = Duration::from_millis(50);

pub fn world(text: &str) -> World {
    WorldFile::from_toml(&format!("version = 1\n{text}")).unwrap().build()
}

/// The robot starts in the middle, 10 m from any wall.
pub fn open_floor(more: &str) -> World {
    world(&format!("size = [20000, 20000]\nstart = [{{ at = [10000, 10000] }}]\n{more}"))
}

pub fn built_in_world(name: &str) -> World {
    WorldFile::load(name, Profile::default().geometry.radius()).unwrap()
}

pub fn wiring(faults: &[&str]) -> Wiring {
    Wiring { faults: faults.iter().map(|spec| spec.parse().unwrap()).collect(), ..Wiring::default() }
}

pub fn specimen(seed: u64) -> Specimen {
    Specimen::for_profile(&Profile::default(), &mut Random::new(Stream::Emulator, seed))
}

pub fn emulator(world: World, specimen: Specimen, wiring: Wiring) -> SharedEmulator {
    let trial = Trial { start: world.starts[0], world: Arc::new(world) };
    Emulator::new(Simulator::new(trial, specimen, Random::new(Stream::Emulator, wiring.seed)), wiring).share()
}

pub fn robot_of(model: Model, seed: u64, world: World, wiring: Wiring) -> SharedEmulator {
    emulator(world, Specimen::draw(model, &model.profile(), &mut Random::new(Stream::Emulator, seed)), wiring)
}

pub fn rule_file(matching: &str, rules: &str) -> String {
    format!("version = 1\nname = \"test\"\ntick = \"50ms\"\n[rcs]\nmatching = \"{matching}\"\nrules = [{rules}]\n")
}

/// A controller that always posts this message.
pub fn always(message: &str) -> ControllerFile {
    ControllerFile::from_toml(&rule_file(
        "ordered",
        &format!("{{ if = \"{}\", then = \"{message}\" }}", "#".repeat(20)),
    ))
    .unwrap()
}

pub fn setup(controller: ControllerFile, goal: Goal) -> Setup {
    Setup {
        profile: Arc::default(),
        controller: Arc::new(controller),
        route: goal.into(),
        tick: TICK,
        seed: 1,
        learn: false,
        guards: Guards::ALL,
    }
}

pub fn setup_for(model: Model, controller: ControllerFile, goal: Goal) -> Setup {
    Setup { profile: model.profile().into(), ..setup(controller, goal) }
}

/// A tick without replies.
pub fn blank_tick() -> TickRecord {
    static DECISION: LazyLock<Decision> =
        LazyLock::new(|| Pilot::new(setup(always("000001"), Goal::Light)).step(&Input::default()));
    TickRecord { decision: *DECISION, ..TickRecord::default() }
}

pub fn log_entries(path: &Path) -> (Vec<Entry>, Ending) {
    let mut reader = LogReader::open(path).unwrap();
    (reader.by_ref().collect(), reader.ending().clone())
}
