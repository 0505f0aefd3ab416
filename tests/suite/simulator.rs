use crate::support::{built_in_world, emulator, open_floor, specimen, wiring, world};
use glam::vec2;
use khepera::random::{Random, Stream};
use khepera::sim::{Emulator, Family, Fault, Harm, Mishap, Segment, Wiring};
use khepera_protocol::{Baud, Wire};
use std::time::Duration;

fn ask(emulator: &mut Emulator, seconds: f32, request: &str) -> String {
    let now = Duration::from_secs_f32(seconds);
    emulator.advance(now);
    emulator.receive(now, format!("{request}\r").as_bytes());
    crate::support::process::text(&emulator.advance(now + Duration::from_millis(40))).trim_end().into()
}

#[test]
fn the_firmware_answers_every_base_command_and_holds_the_last() {
    let robot = emulator(open_floor(""), specimen(0), wiring(&[]));
    let robot = &mut *robot.lock();
    assert!(robot.advance(Duration::from_millis(100)).starts_with(b"ROM of minirobot KHEPERA"));
    let requests =
        "A,3800,800,100 B E F,3000,20,4000 H I,3 J,20,64,20,64 K L,1,2 N O P,0,0 W,77,5 R,5 G,100,-100 C,1100,900";
    for (step, request) in requests.split(' ').enumerate() {
        let reply = ask(robot, 1.0 + step as f32 / 10.0, request);
        assert_eq!(reply.split(',').next().unwrap(), request[..1].to_lowercase());
    }
    assert!(ask(robot, 6.0, "K").starts_with("k,1,0"));
    assert_eq!(
        [ask(robot, 7.0, "R,5"), ask(robot, 8.0, "D,5"), ask(robot, 9.0, "D,5,5")],
        ["r,77", "z,Protocol error", "d"]
    );
    robot.advance(Duration::from_secs(109));
    assert!((robot.simulator().path().0 - 4080.0).abs() < 40.0);
    assert!(ask(robot, 110.0, "restart").starts_with("ROM of"));
}

#[test]
fn bytes_take_their_wire_time_after_the_reply_delay() {
    let (baud, delay, start) = (Baud::try_from(9600).unwrap(), Duration::from_millis(5), Duration::from_secs(1));
    let robot = emulator(open_floor(""), specimen(0), Wiring { baud, reply_delay: delay, ..wiring(&[]) });
    let robot = &mut *robot.lock();
    robot.advance(start);
    robot.receive(start, b"B\n");
    let due = start + Wire::two_stop_bits(baud).time(2 + 13) + delay;
    assert!(!robot.advance(due - Duration::from_micros(1)).ends_with(b"\n"));
    assert!(robot.advance(due).ends_with(b"\n"));
}

#[test]
fn sensors_differ_as_real_ones_do() {
    let robot = emulator(built_in_world("wall"), specimen(0), wiring(&[]));
    let readings = robot.lock().simulator().proximity().0;
    assert!(
        readings[2] > 600 && readings[3] > 600 && readings[6] < 200 && readings.iter().all(|reading| reading % 4 == 0)
    );
    let floors: Vec<f32> = (0..10).flat_map(|seed| specimen(seed).floors.to_vec()).collect();
    assert!(floors.iter().any(|&floor| floor < 30.0) && floors.iter().any(|&floor| floor > 170.0));
}

#[test]
fn the_shortest_path_goes_round_a_disc_to_the_arrival_circle() {
    let room =
        world("size = [1000, 1000]\nstart = [{ at = [100, 500] }]\ndisc = [{ centre = [500, 500], radius = 165 }]");
    // Two tangents to a circle of 200 mm from 400 mm away, and a sixth of the circle.
    let exact = 2.0 * 346.41 + 209.44 - 75.0;
    let found = room.shortest_path(vec2(100.0, 500.0), vec2(900.0, 500.0), 35.0, 75.0).unwrap();
    assert!((1.0..1.01).contains(&(found / exact)), "{found}");
    let halved =
        world("size = [1000, 1000]\nstart = [{ at = [100, 500] }]\nwall = [{ from = [500, 60], to = [500, 1000] }]");
    assert_eq!(halved.shortest_path(vec2(100.0, 500.0), vec2(900.0, 500.0), 35.0, 75.0), None);
}

#[test]
fn generated_tasks_are_long_blocked_and_possible() {
    let random = &mut Random::new(Stream::Evaluation, 0);
    for (family, diameter) in
        Family::ALL[1..].iter().flat_map(|&family| [55.0, 70.0].map(|diameter| (family, diameter))).cycle().take(70)
    {
        let world = family.generate(diameter, random);
        let (from, to) = (world.starts[0].position, world.lamp.unwrap().at);
        assert!(from.distance(to) >= 300.0 && !world.is_clear(Segment { from, to }, diameter / 2.0), "{family:?}");
        assert!(world.shortest_path(from, to, diameter / 2.0, 0.0).unwrap() >= from.distance(to) - 0.1);
    }
}

#[test]
fn a_world_file_sets_the_bulb_the_sun_and_the_surfaces() {
    let senses = |more: &str| {
        let robot = emulator(open_floor(more), specimen(0), wiring(&[]));
        let mut simulator = robot.lock().simulator().clone();
        (500.0 - f32::from(simulator.light().0[2]), f32::from(simulator.proximity().0[2]) - specimen(0).floors[2])
    };
    let [near, far] =
        [200, 400].map(|mm| senses(&format!("lamp = {{ at = [{}, 10000], falloff = 2 }}", 10_000 + mm)).0);
    assert!((near - 250.0).abs() < 20.0 && (near / far - 4.0).abs() < 0.5, "{near} {far}");
    assert!(senses("lamp = { at = [10001, 10000], height = 80 }").0 < 30.0);
    assert!((senses("sun = { degrees = 0, counts = 100 }").0 - 100.0).abs() < 15.0);
    let [plain, white] = [1, 3].map(|brightness| {
        senses(&format!("surface.obstacles = {brightness}\nbox = [{{ centre = [10100, 10000], size = [100, 100] }}]")).1
    });
    assert!((white / plain - 3.0).abs() < 0.3, "{white} {plain}");
}

#[test]
fn a_mishap_is_written_with_its_values_and_its_times() {
    let span = Duration::from_secs(2)..Duration::from_millis(2300);
    assert_eq!("Floor=3, 250@2s:300ms".parse(), Ok(Fault::Desk(Mishap { harm: Harm::Floor(3, 250), span })));
    for wrong in ["floor=3,250,1", "floor=12", "floor=1.5", "jam=up", "shadows=1", "turned@soon", "sun=nan"] {
        assert!(wrong.parse::<Fault>().is_err(), "{wrong}");
    }
}

proptest::proptest! {
    #![proptest_config(crate::cases(300))]

    #[test]
    fn any_fault_that_parses_can_be_lived_through(spec in "(turned|sun|floor|light-stuck|jam|surface|jitter|stall|any)(=(-?[0-9]{1,4}|both)(,[0-9]{1,4})?)?(@[0-9]m?s(:[0-9]m?s)?)?") {
        if let Ok(fault) = spec.parse::<Fault>() {
            let robot = emulator(built_in_world("three-box"), specimen(0), Wiring { faults: vec![fault], ..wiring(&[]) });
            ask(&mut robot.lock(), 0.2, "D,5,6");
            robot.lock().advance(Duration::from_secs(1));
            proptest::prop_assert!(robot.lock().simulator().position().is_finite());
        }
    }
}
