//! Logs that were cut, zeroed, damaged, or rewritten by other tools.

use crate::support::mock::header;
use crate::support::process::Desk;
use crate::support::{FIXTURES, TICK, always, log_entries as entries, setup};
use khepera::control::Goal;
use khepera::record::{Ending, Entry, LiveEncoder, LogReader, TickRecord, recover, replay, report};
use proptest::prelude::*;
use std::{fs, path::Path, sync::LazyLock};

fn fixture(name: &str) -> Vec<u8> {
    fs::read(format!("{FIXTURES}/{name}.mcap")).unwrap()
}

/// A fixture's entries as a live run writes them today, four to a chunk, without the closing.
fn as_live(name: &str) -> Vec<u8> {
    let reader = LogReader::open(Path::new(&format!("{FIXTURES}/{name}.mcap"))).unwrap();
    let (mut encoder, mut bytes) = LiveEncoder::new(&reader.header).unwrap();
    for chunk in reader.collect::<Vec<_>>().chunks(4) {
        chunk.iter().for_each(|entry| encoder.write(entry).unwrap());
        encoder.seal_into(&mut bytes);
    }
    bytes
}

fn as_indexed(name: &str) -> Vec<u8> {
    let mut copy = std::io::Cursor::new(Vec::new());
    recover(Path::new(&format!("{FIXTURES}/{name}.mcap")), &mut copy).unwrap();
    copy.into_inner()
}

/// No entries if the log is refused.
fn read(desk: &Desk, bytes: &[u8]) -> (Vec<Entry>, Option<Ending>) {
    desk.write("log", bytes);
    if LogReader::open(&desk.path("log")).is_err() {
        return (Vec::new(), None);
    }
    let (found, ending) = entries(&desk.path("log"));
    (found, Some(ending))
}

#[test]
fn a_damaged_topic_name_loses_none_of_its_messages() {
    let (desk, whole) = (Desk::new(), as_live("v1/deploys"));
    for topic in [&b"/khepera/tick"[..], b"/khepera/event"] {
        let (mut damaged, at) = (whole.clone(), whole.windows(topic.len()).position(|bytes| bytes == topic).unwrap());
        damaged[at] = b'x';
        assert_eq!(read(&desk, &damaged), read(&desk, &whole));
    }
}

#[test]
fn a_log_that_another_tool_rewrote_reads_whole() {
    let desk = Desk::new();
    let original = read(&desk, &fixture("v1/deploys"));
    for layout in ["zstd", "lz4", "metadata-last", "unchunked"] {
        assert_eq!(read(&desk, &fixture(&format!("rewritten/{layout}"))), original, "{layout}");
        assert!(desk.ok("replay log").contains("its 95 ticks were read"));
    }
}

#[test]
fn a_cut_or_a_power_cut_costs_under_a_second_and_invents_nothing() {
    let desk = Desk::new();
    let (whole, _) = read(&desk, &fixture("v1/killed"));
    for (name, bytes) in
        [("version 1", fixture("v1/killed")), ("live", as_live("v1/killed")), ("indexed", as_indexed("v1/killed"))]
    {
        for zeros in [false, true] {
            let mut counts = vec![0];
            for length in (0..bytes.len() - 1).step_by((bytes.len() / 1500) | 1) {
                let mut cut = bytes[..length].to_vec();
                cut.resize(if zeros { bytes.len() } else { length }, 0);
                let (found, ending) = read(&desk, &cut);
                assert_eq!(found, whole[..found.len()], "{name} at {length}");
                assert!(ending.is_none_or(|ending| ending == Ending::Cut), "{name} at {length}");
                counts.push(found.len());
            }
            counts.push(whole.len());
            assert!(counts.windows(2).all(|pair| (pair[0]..pair[0] + 20).contains(&pair[1])), "{name}: {counts:?}");
        }
    }
}

#[test]
fn an_unreadable_log_is_no_trial_and_no_replay() {
    let (desk, whole) = (Desk::new(), as_indexed("v1/run"));
    let flipped = |mut bytes: Vec<u8>, at: usize| {
        bytes[at] ^= 1;
        bytes
    };
    let chunks = mcap::Summary::read(&whole).unwrap().unwrap().chunk_indexes;
    desk.write("whole", &whole);
    desk.write("early", flipped(fixture("v1/run"), 20_000));
    desk.write("late", flipped(whole.clone(), chunks[3].chunk_start_offset as usize + 200));
    desk.write("skipped", flipped(whole.clone(), chunks[3].chunk_start_offset as usize));
    desk.write("loose", flipped(fixture("rewritten/unchunked"), 40_000));
    desk.write("empty", LiveEncoder::new(&header(&setup(always("000001"), Goal::Light))).unwrap().1);
    for (name, cause) in [
        ("early", "checksum"),
        ("late", "damage"),
        ("skipped", "damage"),
        ("loose", "checksum"),
        ("empty", "nothing to read"),
    ] {
        desk.refuses(&format!("log summary whole {name}"), &[name, cause]);
        desk.refuses(&format!("replay {name}"), &[name, cause]);
    }
}

#[test]
fn a_chunk_that_is_shorter_than_its_records_is_not_called_whole() {
    let mut bytes = fixture("v1/run");
    let chunk = mcap::Summary::read(&bytes).unwrap().unwrap().chunk_indexes[0].clone();
    // The last field of the chunk's header is the length of its records.
    bytes[chunk.chunk_start_offset as usize + 41..][..8].copy_from_slice(&(chunk.compressed_size - 1).to_le_bytes());
    assert_eq!(read(&Desk::new(), &bytes), (Vec::new(), None));
}

#[test]
fn each_channel_numbers_its_own_messages() {
    for bytes in [as_live("v1/faults"), as_indexed("v1/faults")] {
        let mut counts = std::collections::BTreeMap::new();
        for message in mcap::MessageStream::new(&bytes).unwrap().map_while(Result::ok) {
            let count = counts.entry(message.channel.id).or_insert(0);
            *count += 1;
            assert_eq!(message.sequence, *count);
        }
        assert!(counts.len() == 17 && counts.values().take(3).all(|&count| count > 200), "{counts:?}");
    }
}

#[test]
fn a_live_log_takes_no_more_memory_as_it_grows() {
    let peak = |ticks: u32| {
        let header = header(&setup(always("000001"), Goal::Light));
        let tick_record = crate::support::blank_tick();
        let written = allocation_counter::measure(|| {
            let (mut encoder, mut bytes) = LiveEncoder::new(&header).unwrap();
            for tick in 0..ticks {
                encoder.write(&Entry::Tick(TickRecord { time: tick * TICK, ..tick_record })).unwrap();
                bytes.clear();
                encoder.seal_into(&mut bytes);
            }
        });
        written.bytes_max
    };
    assert_eq!(peak(100), peak(20_000));
}

static SAMPLES: LazyLock<[Vec<u8>; 5]> = LazyLock::new(|| {
    let name = "v1/deploys";
    [fixture(name), as_live(name), as_indexed(name), fixture("rewritten/zstd"), fixture("rewritten/lz4")]
});

proptest! {
    #![proptest_config(crate::cases(400))]

    #[test]
    fn a_damaged_log_gives_only_what_it_held(which in 0..5usize, damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4)) {
        let (desk, mut bytes) = (Desk::new(), SAMPLES[which].clone());
        let (whole, _) = read(&desk, &bytes);
        damage.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        let (found, ending) = read(&desk, &bytes);
        prop_assert_eq!(&found[..], &whole[..found.len()]);
        if ending.is_some() {
            prop_assert!(replay(LogReader::open(&desk.path("log")).unwrap(), None).ticks <= 95);
            prop_assert!(report(LogReader::open(&desk.path("log")).unwrap(), "", None).unwrap().1.ticks <= 95);
        }
    }
}
