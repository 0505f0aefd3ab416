use crate::support::mock::{MockPlatform, paused};
use crate::support::{emulator, open_floor, specimen, wiring};
use khepera::daemon::connect;
use khepera::link::{HandshakeError, Identity, Link, LinkError, Patience, RoundTrip, choose_tick};
use khepera::sim::Wiring;
use khepera_protocol::{Ground, Phrasebook, Proximity, Report, Sense, WheelSpeeds, Wire};
use std::{cell::RefCell, time::Duration};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Runs `host` against a robot that answers each line as `answer` says. Gives what the robot heard too.
fn scripted<T>(
    mut answer: impl FnMut(&str) -> String,
    host: impl AsyncFnOnce(&mut Link<DuplexStream>) -> T,
) -> (T, Vec<String>) {
    let ((near, far), heard) = (duplex(1 << 16), RefCell::new(Vec::new()));
    let robot = async {
        let mut lines = BufReader::new(far).lines();
        while let Some(line) = lines.next_line().await.unwrap() {
            lines.get_mut().write_all(answer(&line).as_bytes()).await.unwrap();
            heard.borrow_mut().push(line.trim_start_matches('\0').into());
        }
    };
    let mut link = Link::new(near, Wire::default());
    let result = paused(async {
        tokio::select! { result = host(&mut link) => result, () = robot => unreachable!() }
    });
    (result, heard.take())
}

#[test]
fn a_late_reply_never_passes_for_a_fresh_one() {
    let mut replies = ["", "n,1,1,1,1,1,1,1,1\r\nb,5.02,5.01\r\n", "n,2,2,2,2,2,2,2,2\r\n"].into_iter();
    let (reply, heard) = scripted(
        |_| replies.next().unwrap().into(),
        async |link| {
            let order = link.phrases.read(Sense::Proximity).unwrap();
            assert!(matches!(link.ask(&order).await, Err(LinkError::Silent)));
            link.ask(&order).await.unwrap()
        },
    );
    assert_eq!(reply, Report::Proximity(Proximity([2; 8].into()), Ground::default()));
    assert_eq!(heard, ["N", "B", "N"]);
}

#[test]
fn an_earlier_commands_acknowledgement_does_not_confirm_a_stop() {
    let mut replies = ["", "d\r\n", "d\r\n"].into_iter();
    let (confirmed, heard) = scripted(
        |_| replies.next().unwrap_or("").into(),
        async |link| {
            link.ask(&link.phrases.drive(WheelSpeeds::new(5, 5))).await.unwrap_err();
            link.confirm_stop(ms(200)).await.unwrap()
        },
    );
    assert!(!confirmed);
    assert!(heard.len() > 3 && heard[1..].iter().all(|line| line == "D,0,0"));
}

#[test]
fn the_end_of_a_refusal_that_a_deadline_cut_off_does_not_confirm_a_stop() {
    let mut replies = ["Command not foun", "d\r\n", "d\r\n"].into_iter();
    let (confirmed, _) =
        scripted(|_| replies.next().unwrap_or("").into(), async |link| link.confirm_stop(ms(200)).await.unwrap());
    assert!(!confirmed);
}

/// Identifies a robot with these replies to `B` and `N`, and checks that it heard nothing harmful.
fn meet(versions: &str, values: usize) -> Result<Identity, HandshakeError> {
    let answer = |line: &str| match line {
        "B" => format!("{versions}\r\n"),
        "N" => format!("n{}\r\n", ",300".repeat(values)),
        _ => "d\r\n".into(),
    };
    let (result, heard) = scripted(answer, async |link| link.identify(Patience::Full).await);
    assert!(result.is_ok() || heard.iter().all(|line| ["B", "N", "D,0,0"].contains(&line.as_str())), "{heard:?}");
    result
}

#[test]
fn relatives_are_refused_by_name_and_strangers_by_their_replies() {
    for (versions, values, words) in [
        ("b,5.02,5.01", 16, "is a Koala,"),
        ("b,A-02", 30, "is a Koala 2.5"),
        ("b,3,0", 8, "answers B with \"b,3,0\""),
        ("b,5.02,5.01", 12, "no robot that khepera knows"),
        ("b,5.02", 8, "no robot that khepera knows"),
        ("z,Command not found", 8, "not a Khepera's"),
    ] {
        let refusal = meet(versions, values).unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn each_robot_is_known_by_its_two_replies() {
    for (versions, values, model) in [
        ("b,5.02,5.01", 8, "khepera2"),
        ("b,0,0", 8, "khepera2"),
        ("b,3,0", 12, "khepera3"),
        ("b,1,3", 12, "khepera3-old"),
        ("b,B,5", 12, "khepera4"),
        ("b", 8, "e-puck"),
        ("b", 10, "e-puck"),
    ] {
        assert_eq!(meet(versions, values).unwrap().likely_model(), model);
    }
}

#[test]
fn a_login_prompt_is_told_no_more() {
    let (result, heard) = scripted(|_| "\r\nkhepera4 login: ".into(), async |link| link.identify(Patience::Full).await);
    assert!(matches!(result, Err(HandshakeError::LoginPrompt)));
    assert_eq!(heard, ["D,0,0"; 2]);
}

#[test]
fn the_handshake_stops_first_and_survives_stale_bytes_a_damaged_reply_and_bare_line_feeds() {
    let (mut stale, mut damaged) = (Some("3,4\r\nn,9,9,9,9,9,9,9,9\r\nz,Command not found\r\nh,1"), Some("b\n"));
    let answer = |line: &str| match line {
        "N" => "n,1,2,3,4,5,6,7,8\n".into(),
        "B" => damaged.take().unwrap_or("b,5.02,5.01\n").to_owned(),
        _ => stale.take().unwrap_or("d\n").into(),
    };
    let (identity, heard) = scripted(answer, async |link| link.identify(Patience::Full).await.unwrap());
    assert_eq!((identity.proximity.0, identity.likely_model()), ([1, 2, 3, 4, 5, 6, 7, 8].into(), "khepera1"));
    assert_eq!(heard, ["D,0,0", "D,0,0", "D,0,0", "B", "N", "B", "N", "D,0,0", "D,0,0"]);
}

#[test]
fn no_half_command_left_in_the_robot_is_obeyed() {
    for command in ["D,10,10", "D,-5,127", "C,1000,1000", "P,100,100", "G,500,500", "restart"] {
        for length in 1..=command.len() {
            let robot = emulator(open_floor(""), specimen(0), wiring(&[]));
            robot.lock().take_journal();
            robot.lock().receive(Duration::ZERO, &command.as_bytes()[..length]);
            paused(async { drop(connect(&mut MockPlatform::new(&robot)).await.unwrap()) });
            let journal = robot.lock().take_journal();
            assert!(journal[0].reply.starts_with(b"z,"), "{}", &command[..length]);
            assert!(journal.iter().all(|exchange| exchange.wheels == WheelSpeeds::ZERO));
        }
    }
}

#[test]
fn slow_robots_and_noisy_lines_are_still_identified() {
    let slow = [50, 150, 300, 450].map(|delay| Wiring { reply_delay: ms(delay), ..wiring(&[]) });
    let noisy = (0..200)
        .map(|seed| Wiring { seed, ..wiring(&["lost=0.02", "cut=0.02", "garbled=0.02", "digit=0.02", "noise=0.02"]) });
    for wiring in slow.into_iter().chain(noisy) {
        let robot = emulator(open_floor(""), specimen(0), wiring.clone());
        let met = paused(async { connect(&mut MockPlatform::new(&robot)).await.map(drop) });
        assert!(met.is_ok(), "{met:?} with {wiring:?}");
    }
}

#[test]
fn takes_only_a_denial_for_an_absent_ground_module() {
    let detect_with = |ground_reply: &'static str| {
        let answer = |line: &str| match line.trim_start_matches('\0') {
            "B" => "b\r\n".into(),
            "N" => "n,1,2,3,4,5,6,7,8\r\n".into(),
            "E" => "e,0,0\r\n".into(),
            "M" => ground_reply.into(),
            "D,0,0" => "d\r\n".into(),
            _ => String::new(),
        };
        let detect = async |link: &mut Link<DuplexStream>| {
            let mut identity = link.identify(Patience::Full).await.unwrap();
            link.detect_capabilities(&mut identity).await.map(|()| link.phrases.fittings).ok()
        };
        scripted(answer, detect).0.map(|capabilities| (capabilities.ground_module, capabilities.battery))
    };
    // The battery never answers, so it is still polled.
    assert_eq!(detect_with("m,800,810,790\r\n"), Some((true, true)));
    for denial in ["z,Command not found\r\n", "m,0,0,0\r\n", "m,-1,-1,-1,-1,-1\r\n"] {
        assert_eq!(detect_with(denial), Some((false, true)), "{denial}");
    }
    assert_eq!(["", "m,800,8\r\n"].map(detect_with), [None; 2]);
}

#[test]
fn confirms_a_stop_only_on_two_acknowledgements() {
    let (is_confirmed, received) = scripted(|_| "d\r\n".into(), async |link| link.confirm_stop(ms(200)).await.unwrap());
    assert!(is_confirmed);
    assert_eq!(received, ["D,0,0"; 2]);
}

#[test]
fn silence_and_garbage_are_told_apart() {
    let identify =
        |reply: &str| scripted(|_| reply.into(), async |link| link.identify(Patience::Full).await.unwrap_err()).0;
    assert!(matches!(identify(""), HandshakeError::Silent(_)));
    assert!(matches!(identify("\u{fe}\u{80}x"), HandshakeError::Garbled(..)));
}

#[test]
fn the_tick_follows_the_wire_and_the_measured_round_trip() {
    let wire_only = |tick, rate: u32| {
        choose_tick(tick, &RoundTrip::on(Wire::two_stop_bits(rate.try_into().unwrap()), Phrasebook::default()))
    };
    assert_eq!([9600, 19200, 38400, 115200].map(|rate| wire_only(None, rate).unwrap()), [200, 100, 50, 50].map(ms));
    assert_eq!(wire_only(Some(ms(50)), 9600).unwrap_err().shortest, ms(171));

    let chosen = |wiring: Wiring| {
        paused(async {
            let round_trip = connect(&mut MockPlatform::new(&emulator(open_floor(""), specimen(0), wiring)))
                .await
                .unwrap()
                .round_trip;
            (choose_tick(None, &round_trip).unwrap(), choose_tick(Some(ms(50)), &round_trip).is_ok())
        })
    };
    assert_eq!(chosen(wiring(&[])), (ms(50), true));
    assert_eq!(chosen(wiring(&["batch"])), (ms(90), false));
    assert_eq!(chosen(Wiring { reply_delay: ms(100), ..wiring(&[]) }), (ms(540), false));
}
