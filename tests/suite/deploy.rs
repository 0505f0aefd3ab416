use crate::support::mock::{drive, plan};
use crate::support::process::Desk;
use crate::support::{always, built_in_world, emulator, setup, specimen, wiring};
use khepera::control::{ControllerFile, Design, Goal};
use khepera::daemon::Request;
use khepera::record::{Digest, LogReader, replay};
use rustix::process::Signal;
use std::os::unix::net::UnixDatagram;

#[test]
fn a_hundred_deploys_each_take_effect_and_replay_exactly() {
    let (desk, files) = (Desk::new(), ["cbmu", "rcs-paper", "rcs"].map(ControllerFile::built_in));
    let robot = emulator(built_in_world("three-box"), specimen(0), wiring(&[]));
    let summary = drive(
        robot,
        plan(setup(ControllerFile::built_in("rcs"), Goal::Wander)),
        Some(&desk.path("log")),
        async |live| {
            for file in files.iter().cycle().take(100) {
                let answer = live.tell(Request::Deploy { controller: file.to_toml() }).await.unwrap();
                assert_eq!(answer["status"]["controller"]["hash"], file.hash());
            }
            let text = files[1].to_toml();
            assert!(live.tell(Request::Deploy { controller: text[..text.len() / 2].into() }).await.is_err());
            assert_eq!(live.handle.status().controller.hash, Some(files[0].hash()));
            live.tell(Request::STOP).await.unwrap();
            live.tell(Request::Rollback).await.unwrap();
            assert_eq!((live.handle.status().controller.hash, live.moving()), (Some(files[2].hash()), false));
        },
    );
    let replayed = replay(LogReader::open(&desk.path("log")).unwrap(), None);
    assert_eq!((replayed.ticks, replayed.differing), (summary.ticks, 0));
    assert_eq!(Digest::of(&desk.path("log")).unwrap().controllers.len(), 102);
}

#[test]
fn a_service_waits_tells_systemd_refuses_bad_controllers_and_remembers() {
    let desk = Desk::new();
    let systemd = UnixDatagram::bind(desk.path("notify")).unwrap();
    systemd.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    let heard = || {
        let mut buffer = [0; 512];
        let length = systemd.recv(&mut buffer).unwrap();
        crate::support::process::text(&buffer[..length])
    };
    let service = crate::support::process::Running::spawn(
        desk.command("run --emulate --service lab").env("NOTIFY_SOCKET", desk.path("notify")),
    );
    assert!(heard().starts_with("READY=1\nWATCHDOG=1\nSTATUS=held"));
    assert!(heard().starts_with("WATCHDOG=1"));
    service.signal(Signal::TERM);
    while !heard().starts_with("STOPPING=1") {}
    assert_eq!(service.wait().0, Some(0));

    let service = desk.start("run --emulate --service lab --auto-resume");
    desk.status_when(|status| status["hold"] == "starting");
    desk.write("still.toml", always("00 10 10").to_toml());
    desk.write("ram.toml", always("00 01 01").to_toml());
    desk.write("huge.toml", vec![b'#'; 9 << 20]);
    desk.refuses("deploy --rollback", &["nothing to roll back"]);
    desk.refuses("deploy still.toml", &["gets nowhere", "0% of goals", "--force"]);
    desk.refuses("deploy ram.toml", &["collides"]);
    desk.refuses("deploy huge.toml", &["limit of 8 MiB"]);
    let mut weaker = ControllerFile::built_in("rcs-paper");
    let Design::Rcs(rule_set) = &mut weaker.design else { panic!("rcs-paper is a rule set") };
    rule_set.rules.drain(..8);
    desk.write("weaker.toml", weaker.to_toml());
    desk.refuses("deploy weaker.toml", &["worse than the running", "--force"]);
    assert_eq!(desk.json("status --json")["controller"]["name"], "rcs");
    desk.ok("deploy cbmu");
    assert!(desk.ok("deploy still.toml --force").contains("held"));
    drop(service);

    let _service = desk.start("run --emulate --service lab");
    assert_eq!(
        desk.status_when(|status| status["hold"] == "starting")["controller"]["hash"],
        always("00 10 10").hash()
    );
    assert!(desk.ok("deploy --rollback").starts_with("running cbmu"));
}

#[test]
fn a_service_waits_quietly_for_its_adapter_but_not_for_an_address_that_cannot_be_right() {
    let desk = Desk::new();
    desk.refuses("run --service lab --port /dev/null", &["not a serial port"]);
    desk.refuses("run --service lab --port tcp://localhost", &["tcp://HOST:PORT"]);
    let service = desk.start("run --service lab --port tty");
    desk.status_when(|status| status["state"] == "waiting");
    service.signal(Signal::TERM);
    assert_eq!(service.wait().0, Some(0));

    let service = desk.start("run --service lab --port tty");
    desk.status_when(|status| status["state"] == "waiting");
    assert!(desk.ok("status --port tty").starts_with("waiting: there is no port"));
    desk.refuses("resume", &["not reached its robot", "plug in the adapter"]);
    let _server = desk.plug(&emulator(built_in_world("three-box"), specimen(0), wiring(&[])));
    desk.status_when(|status| status["hold"] == "starting");
    service.signal(Signal::TERM);
    let (code, said) = service.wait();
    assert_eq!((code, said.matches("waiting for the robot").count()), (Some(0), 1), "{said}");
}

#[test]
fn a_deploy_saves_the_learning_first_and_ends_it() {
    let desk = Desk::new();
    let daemon = desk.start("run --emulate --learn --controller rcs-random --save learned.toml");
    desk.status_when(|status| status["ticks"].as_u64() > Some(5));
    desk.ok("deploy cbmu --force");
    assert!(desk.ok("show learned.toml").contains("\n400 "));
    assert_eq!(desk.json("status --json")["learning"], false);
    daemon.signal(Signal::TERM);
    assert_eq!(daemon.wait().0, Some(0));
    assert!(desk.ok("show learned.toml").starts_with("rcs-random"));
}
