//! The byte strings here are from the makers' manuals and firmware, not from the encoder.

use khepera_protocol::{Dialect::*, *};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

const SENSES: [Sense; 6] =
    [Sense::Counters, Sense::Light, Sense::Speeds, Sense::Ground, Sense::Proximity, Sense::Battery];

/// The letters that move each robot or do it lasting harm, besides `D`.
const HARMFUL: [(Dialect, &str); 4] =
    [(Khepera, "ACFGJPW"), (Khepera3, "AFHIJLPU"), (Khepera4, "AFHIJLZ"), (EPuck, "KPRWZ")];

fn geared(dialect: Dialect, pulse_rate: f32) -> Phrasebook {
    let mut phrases = Phrasebook::new(dialect);
    phrases.gear(pulse_rate);
    phrases
}

fn read(dialect: Dialect, sense: Sense, line: &str) -> Result<Report, Problem> {
    Phrasebook::new(dialect).parse(Purpose::Read(sense), line.as_bytes())
}

#[test]
fn each_robot_is_driven_stopped_and_read_in_its_own_words() {
    for (dialect, pulse_rate, forwards, stop, tick) in [
        (Khepera, 100.0, "D,10,-10", "D,0,0", "H O E N"),
        (Khepera3, 149.0, "D,l10000,l-10000", "D,l0,l0", "R O E N"),
        (Khepera4, 2000.0, "D,200,-200", "D,0,0", "R O E N"),
        (EPuck, 62.0, "D,620,-620", "D,0,0", "Q O M N"),
    ] {
        let phrases = geared(dialect, pulse_rate);
        assert_eq!(phrases.drive(WheelSpeeds::new(10, -10)).bytes(), format!("{forwards}\n").as_bytes());
        assert_eq!(phrases.stop().to_string(), stop);
        assert_eq!(phrases.readings().map(|order| order.to_string()).collect::<Vec<_>>().join(" "), tick);
    }
    let measured = geared(Khepera3, 149.0).parse(Purpose::Read(Sense::Speeds), b"e,9870,-0");
    assert_eq!(measured, Ok(Report::Speeds(WheelSpeeds::new(10, 0))));
}

#[test]
fn sensors_that_face_the_ground_and_the_time_are_kept_apart_from_the_ring() {
    let (ring, proximity) = (Proximity([1, 2, 3, 4, 5, 6, 7, 8].into()), Sense::Proximity);
    assert_eq!(
        read(Khepera3, proximity, "n,1,2,3,4,5,6,7,8,4095,2100,3950,4294967295"),
        Ok(Report::Proximity(Proximity([1, 2, 3, 4, 5, 6, 7, 8, 4095].into()), Ground([2100, 3950].into())))
    );
    assert_eq!(
        read(Khepera4, proximity, "n,1,2,3,4,5,6,7,8,900,901,902,903"),
        Ok(Report::Proximity(ring, Ground([900, 901, 902, 903].into())))
    );
    for line in ["n,1,2,3,4,5,6,7,8", "n,1,2,3,4,5,6,7,8,0,0"] {
        assert_eq!(read(EPuck, proximity, line), Ok(Report::Proximity(ring, Ground::default())));
    }
    assert_eq!(read(EPuck, Sense::Ground, "m,800,801,802,-1,-1"), Ok(Report::Ground(Ground([800, 801, 802].into()))));
}

#[test]
fn batteries_are_read_in_each_form() {
    for (dialect, line, shown, is_low) in [
        (Khepera3, "v,7,4000", Some("7.40 V"), false),
        (Khepera3, "v,6,500", Some("6.05 V"), true),
        (Khepera3, "v,0,0", None, false),
        (Khepera4, "v,7808", Some("7.81 V"), false),
        (EPuck, "b,2560 (100%)", Some("100%"), false),
        (EPuck, "b,2070 (0%)", Some("0%"), true),
        (EPuck, "b,2000 (65522%)", Some("0%"), true),
        (EPuck, "b,3300 (0%)", None, false),
        (EPuck, "b,1", Some("good"), false),
        (EPuck, "b,0", Some("low"), true),
        (EPuck, "b", None, false),
    ] {
        let Ok(Report::Battery(battery)) = read(dialect, Sense::Battery, line) else { panic!("{line}") };
        assert_eq!(battery.map(|battery| battery.to_string()).as_deref(), shown);
        assert_eq!(battery.is_some_and(Battery::is_low), is_low, "{line}");
    }
}

#[test]
fn wrong_replies_are_named() {
    let problem = |line: &str| read(Khepera, Sense::Proximity, line).unwrap_err();
    assert_eq!(problem("n,1,2,3"), Problem::WrongCount { expected: 8, found: 3 });
    assert_eq!(problem("n,1,2,3,4,5,6,7,1024"), Problem::OutOfRange { value: 1024, range: 0..=1023 });
    for junk in ["8x", "+8", "", " 8", "99999999999999999999"] {
        assert_eq!(problem(&format!("n,1,2,3,4,5,6,7,{junk}")), Problem::Malformed);
    }
    assert_eq!([&b"z,Command not found"[..], b"$", b"d"].map(refusal), [Some("Command not found"), Some("$"), None]);
}

#[test]
fn extras_are_the_lights_and_the_turrets_within_their_ranges() {
    let sent = |dialect, request| Phrasebook::new(dialect).extra(request).ok().map(|order| order.to_string());
    for (dialect, request) in [(Khepera, "L,1,2"), (Khepera, "T,1,E,190"), (Khepera3, "K,0,1"), (EPuck, "L,7,1")] {
        assert_eq!(sent(dialect, request).as_deref(), Some(request));
    }
    assert_eq!(sent(Khepera3, "K,000000000000,1").as_deref(), Some("K,0,1"));
    assert_eq!([sent(Khepera4, "S"), sent(Khepera4, "T")], [None, None]);
    for (dialect, request) in [(Khepera, "T,1,E,255"), (Khepera3, "L,1,2"), (Khepera, "L,1,2\nD,5,5"), (EPuck, "K")] {
        assert_eq!(sent(dialect, request), None);
    }
}

#[test]
fn a_byte_takes_its_start_and_stop_bits() {
    assert_eq!(Wire::default().time(384).as_millis(), 110);
    assert_eq!(Wire::one_stop_bit(Baud::FASTEST).time(11_520).as_millis(), 1000);
}

#[test]
fn an_endless_line_is_bounded_and_spares_the_next() {
    let mut buffer = LineBuffer::default();
    let stream = std::iter::repeat_n(b'x', 100_000).chain(*b"\nd\r\n");
    let lines: Vec<_> = stream.filter_map(|byte| buffer.push(byte)).collect();
    assert_eq!(lines, [Err(Problem::TooLong.within(&[b'x'; MAX_LINE])), Ok("d".into())]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_order_starts_with_a_harmful_letter(typed in "[A-Za-z](,[A-Z0-9]{1,2}){0,3}", pulse_rate in 0f32..1e6, left: i8) {
        for (dialect, harmful) in HARMFUL {
            let phrases = geared(dialect, pulse_rate);
            let reads = SENSES.into_iter().filter_map(|sense| phrases.read(sense));
            for order in reads.chain(phrases.markers()).chain(phrases.version()).chain(phrases.revive()).chain(phrases.extra(&typed)) {
                let letter = order.to_string().remove(0).to_ascii_uppercase();
                prop_assert!(letter != 'D' && !harmful.contains(letter), "{order} to {dialect:?}");
            }
            // K-Team's servers hold nine characters of a number, unchecked.
            let drive = phrases.drive(WheelSpeeds::new(left, i8::MIN));
            prop_assert!(drive.to_string().split(',').all(|field| field.len() <= 9) && drive.bytes().len() + 3 <= drive.longest());
        }
    }

    #[test]
    fn readings_come_back_as_they_were_written(values in vec(0u16..=1023, 12), dialect in prop::sample::select(&Dialect::ALL)) {
        let count = [8, 12, 12, 8][dialect as usize];
        let line = values[..count].iter().fold("o".to_owned(), |line, value| format!("{line},{value}"));
        let Ok(Report::Light(light)) = read(dialect, Sense::Light, &line) else { panic!("{line}") };
        prop_assert_eq!(&*light.0, &values[..dialect.sensors()]);
        prop_assert!(line.len() + 4 <= Phrasebook::new(dialect).read(Sense::Light).unwrap().longest());
    }

    #[test]
    fn any_split_and_any_line_end_give_the_same_lines(lines in vec("[a-z](,-?[0-9]{1,4}){0,9}", 1..6), size in 1..40usize, end in "\r?\n|\n\r") {
        let stream = lines.join(&end) + &end;
        let (mut buffer, mut found) = (LineBuffer::default(), Vec::new());
        for chunk in stream.as_bytes().chunks(size) {
            found.extend(chunk.iter().filter_map(|&byte| buffer.push(byte)).map(Result::unwrap));
        }
        prop_assert_eq!(found, lines);
        prop_assert!(buffer.take_partial().is_empty());
    }

    #[test]
    fn no_bytes_give_a_reading_beyond_the_converter(
        bytes in prop_oneof![vec(any::<u8>(), 0..80), "[a-z](,-?[0-9]{1,5}){0,13}".prop_map(String::into_bytes)]
    ) {
        for (dialect, sense) in Dialect::ALL.into_iter().flat_map(|dialect| SENSES.map(|sense| (dialect, sense))) {
            if let Ok(Report::Proximity(Proximity(ring), _)) = Phrasebook::new(dialect).parse(Purpose::Read(sense), &bytes) {
                prop_assert!(ring.len() == dialect.sensors() && ring.iter().all(|&reading| reading <= dialect.highest_reading()));
            }
        }
    }
}
