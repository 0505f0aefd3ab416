use crate::rcs::{experiment, score};
use khepera::control::cbmu::{Channel, Hierarchy, Memory, Output, PerceptiveGraph, Target, Unit, dot, policy_table};
use khepera::control::{ControllerFile, Design};
use khepera::random::{Random, Stream};
use khepera::sim::Family;
use khepera::train::{Conditions, GoalKind, Rehearsal, Worlds};
use khepera_calibration::stored::Stored;
use proptest::prelude::*;
use std::sync::Arc;

const STATES: usize = 6;
const CHANNELS: usize = 2;

/// For each channel, the first state that looks the same as each state.
type Areas = [[usize; STATES]; CHANNELS];
const OWN_BOXES: Areas = [[0, 1, 2, 3, 4, 5]; CHANNELS];
const SHARED_BOXES: Areas = [[0, 0, 0, 3, 3, 3], [0, 1, 2, 0, 1, 2]];

fn fixed_point(arcs: &[(usize, usize, Target)], areas: Areas) -> [[bool; CHANNELS]; STATES] {
    let mut good = [[true; CHANNELS]; STATES];
    for _ in 0..=STATES * CHANNELS {
        for &(from, channel, target) in arcs {
            let is_safe = matches!(target, Target::State(next) if good[next].contains(&true));
            for state in (0..STATES).filter(|&state| areas[channel][state] == areas[channel][from]) {
                good[state][channel] &= is_safe;
            }
        }
    }
    good
}

proptest! {
    #![proptest_config(crate::cases(2000))]

    #[test]
    fn the_incremental_law_equals_the_fixed_point_in_any_order(
        (arcs, shuffled) in prop::collection::vec((0..STATES, 0..CHANNELS, (0..STATES + 2).prop_map(|to| if to < STATES { Target::State(to) } else { Target::End })), 0..30)
            .prop_flat_map(|arcs| (Just(arcs.clone()), Just(arcs).prop_shuffle())),
        areas in prop::sample::select(&[OWN_BOXES, SHARED_BOXES][..])
    ) {
        let mut graph = PerceptiveGraph::with_areas(areas.map(Vec::from).into());
        shuffled.into_iter().for_each(|(state, channel, target)| graph.add_arc(state, channel, target));
        let incremental: [[bool; CHANNELS]; STATES] = std::array::from_fn(|state| std::array::from_fn(|channel| graph.choice_is_good(state, channel)));
        prop_assert_eq!(incremental, fixed_point(&arcs, areas));
    }
}

#[test]
fn blame_falls_on_the_deepest_guard_which_disconnects_and_at_last_fails() {
    let caller = Unit::new(1, vec![Channel { output: Output::Call(1), priority: |_| 0 }]);
    let worker = Unit::new(
        1,
        vec![
            Channel { output: Output::Task(7), priority: |_| 1 },
            Channel { output: Output::Task(8), priority: |_| 0 },
        ],
    );
    let (mut hierarchy, random) = (Hierarchy::new(vec![caller, worker]), &mut Random::new(Stream::Policy, 0));
    for task in [7, 8] {
        assert_eq!(hierarchy.step(0, |_| 0, true, random), Some(task));
        assert!(hierarchy.units[1].act());
        let chain = hierarchy.chain().to_vec();
        assert!(hierarchy.blame(&chain, |_| true));
        assert!(!hierarchy.units[1].cnx() && !hierarchy.units[1].act());
        hierarchy.start_trial();
    }
    assert!(hierarchy.units[1].cst() && hierarchy.units[1].fail() && !hierarchy.units[0].fail());
    assert_eq!(hierarchy.units[1].dead_states().collect::<Vec<_>>(), [0]);
    assert_eq!(hierarchy.step(0, |_| 0, true, random), None);
}

#[test]
fn the_default_method_learns_from_few_failures_and_each_can_be_taken_out() {
    let conditions = Conditions {
        profile: Arc::default(),
        tick: crate::support::TICK,
        goal: GoalKind::Light,
        guards: khepera::control::Guards::ALL,
    };
    let rehearsal = Rehearsal {
        conditions,
        worlds: vec![Worlds::Generated(Family::RotatedClutter)],
        specimen: None,
        clean_steps: 50_000,
        most_steps: 500_000,
    };
    let learned =
        rehearsal.run(&Arc::new(ControllerFile::built_in("cbmu-blank")), Random::new(Stream::Training, 9), |_| true);
    assert!(
        learned.converged && learned.failures.len() <= 12 && learned.contacts == 0 && learned.clean_goals >= 30,
        "{:?}",
        learned.failures
    );

    let text = learned.controller.to_toml();
    assert_eq!(ControllerFile::from_toml(&text).unwrap(), learned.controller);
    let shown = |text: &str| {
        let Design::Cbmu(memory) = ControllerFile::from_toml(text).unwrap().design else { unreachable!() };
        (policy_table(&memory), dot(&memory).contains(" E }"))
    };
    let forgotten: Vec<&str> = text.lines().filter(|line| !line.contains("broke =")).collect();
    assert_eq!(shown(&forgotten.join("\n")), shown(&ControllerFile::built_in("cbmu-blank").to_toml()));
    assert!(shown(&text).1 && shown(&text).0.contains("Dead states: none"));
}

#[test]
fn the_shipped_units_meet_their_targets() {
    let targets = [
        ("three-box", 0.99, 18.0),
        ("clutter", 0.98, 14.5),
        ("rotated-clutter", 0.99, 14.0),
        ("u-trap", 0.99, 29.5),
        ("maze", 0.93, 47.0),
    ];
    for (family, goals, seconds) in targets {
        let score = score("cbmu", family, 200);
        let in_time = score.seconds_median.is_some_and(|median| median <= seconds);
        assert!(score.goal_rate >= goals && in_time && score.contact_rate <= 0.005, "{score:?}");
    }
}

fn memory(keys: &str) -> Memory {
    let head = "version = 1\nname = 'x'\ntick = '50ms'\n[cbmu]\nmethod = 'plain'\nbump = 'near'\nstrategy = 'closer'\npace = 1";
    let file = ControllerFile::from_toml(&format!("{head}\narcs = []\n{keys}")).unwrap();
    assert_eq!(ControllerFile::from_toml(&file.to_toml()).unwrap(), file);
    let Design::Cbmu(memory) = file.design else { unreachable!() };
    memory
}

/// The boxes in which a unit, counted as in the table, no longer takes its first choice.
fn changed_boxes(memory: &Memory, unit: usize) -> Vec<String> {
    let cell =
        |line: &str| line.split("  ").filter(|cell| !cell.is_empty()).nth(1 + unit).map(|cell| cell.trim().to_owned());
    let (table, blank) = (policy_table(memory), policy_table(&Memory { failures: Vec::new(), ..memory.clone() }));
    table
        .lines()
        .zip(blank.lines())
        .filter(|(now, before)| cell(now) != cell(before))
        .map(|(now, _)| now[..3].into())
        .collect()
}

#[test]
fn a_failure_holds_throughout_its_channels_area_and_its_mirror_images() {
    let failures = "failures = [{ broke = 'bump', unit = \"A1'\", box = '013', task = 'T3', nearest = 'left' }]";
    assert_eq!(changed_boxes(&memory(failures), 2), ["013"]);
    let with_area =
        memory(&format!("{failures}\nareas = [{{ unit = 'A1', channel = 0, inputs = ['forward', 'right'] }}]"));
    assert_eq!(changed_boxes(&with_area, 2), ["010", "011", "012", "013"]);
}

#[test]
fn a_bump_is_blamed_on_the_avoider_alone_and_a_lost_wall_never_is() {
    let changed = |broke| {
        let failure =
            format!("failures = [{{ broke = '{broke}', unit = 'A2', box = '303', task = 'T1', nearest = 'forward' }}]");
        [0, 1].map(|unit| changed_boxes(&memory(&failure), unit).len())
    };
    assert_eq!([changed("bump"), changed("lost-wall")], [[0, 1], [0, 0]]);
}

#[test]
fn the_shipped_units_owe_their_choices_to_failures_and_none_to_arcs() {
    let Design::Cbmu(memory) = ControllerFile::built_in("cbmu").design else { unreachable!() };
    assert!(!memory.arcs.is_empty() && !changed_boxes(&memory, 1).is_empty());
    assert_eq!(policy_table(&memory), policy_table(&Memory { arcs: Vec::new(), ..memory.clone() }));
}

#[test]
fn the_pole_needs_contexts_or_the_rate_and_needs_propagation() {
    let balanced: Vec<String> = experiment("pole", 1)[1..].iter().map(|row| row[2].clone()).collect();
    assert_eq!(balanced, ["1", "1", "1", "0", "0", "1", "0"]);
}
