//! Repeated trials, grouped by controller, as in the RCS paper's figure 23.

use super::trial::{Measures, Trial, write_csv};
use crate::plot::{Arena, Block, Figure, Map, Page, Strip, Style, tallied};
use crate::statistics::{Rate, Spread};
use anyhow::Result;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

const MOST_ARENAS: usize = 6;
/// For each controller in an arena.
const MOST_PATHS: usize = 30;

type Measure = fn(&Measures) -> f64;

/// A name for files, a label, and the measure itself.
const MEASURES: [(&str, &str, Measure); 3] = [
    ("time", "time (s)", |trial| trial.seconds),
    ("distance", "distance (mm)", |trial| trial.distance_mm),
    ("bumper-trips", "bumper trips", |trial| trial.bumper_trips.into()),
];

/// The spreads are over the trials that reached the goal: one that failed has no time to it, and
/// one that gave up early would make the distance look short.
#[derive(Serialize)]
struct Group {
    controller: String,
    /// The name and hash of each that ran.
    controllers: Vec<String>,
    trials: usize,
    reached: usize,
    rate: Rate,
    failures: BTreeMap<String, usize>,
    seconds: Option<Spread>,
    distance_mm: Option<Spread>,
    bumper_trips: Option<Spread>,
    logs: Vec<Trial>,
}

fn of_successes(trials: &[Trial], measure: Measure) -> impl Iterator<Item = f64> + Clone {
    trials.iter().filter(|trial| trial.reached).map(move |trial| measure(&trial.measures))
}

impl Group {
    fn new(controller: String, logs: Vec<Trial>) -> Self {
        let mut failures = BTreeMap::new();
        for trial in logs.iter().filter(|trial| !trial.reached) {
            *failures.entry(trial.ending.clone()).or_default() += 1;
        }
        let (trials, reached) = (logs.len(), logs.iter().filter(|trial| trial.reached).count());
        let [seconds, distance_mm, bumper_trips] =
            MEASURES.map(|(.., measure)| Spread::of_amounts(of_successes(&logs, measure)));
        let (controllers, rate) = (logs[0].digest.controllers.clone(), Rate::of(reached, trials));
        Self { controller, controllers, trials, reached, rate, failures, seconds, distance_mm, bumper_trips, logs }
    }

    fn outcome_row(&self) -> [String; 5] {
        [
            self.controller.clone(),
            self.trials.to_string(),
            self.reached.to_string(),
            self.rate.interval_in_percent(),
            tallied(&self.failures, "-"),
        ]
    }

    fn measure_row(&self, place: usize) -> [String; 8] {
        let spread = [self.seconds, self.distance_mm, self.bumper_trips][place];
        let cell =
            |value: fn(Spread) -> Option<f64>| spread.and_then(value).map_or("-".into(), |value| format!("{value:.2}"));
        [
            MEASURES[place].1.into(),
            self.controller.clone(),
            self.reached.to_string(),
            cell(|spread| Some(spread.minimum)),
            cell(|spread| Some(spread.maximum)),
            cell(|spread| Some(spread.mean)),
            cell(|spread| spread.deviation),
            spread
                .and_then(|spread| spread.interval)
                .map_or("-".into(), |[low, high]| format!("{low:.2} to {high:.2}")),
        ]
    }
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Comparison {
    /// In the order of their first trials.
    groups: Vec<Group>,
}

impl Comparison {
    pub fn new(trials: Vec<Trial>) -> Self {
        let mut sorted: Vec<Vec<Trial>> = Vec::new();
        for trial in trials {
            match sorted.iter_mut().find(|group| group[0].digest.controller() == trial.digest.controller()) {
                Some(group) => group.push(trial),
                None => sorted.push(vec![trial]),
            }
        }
        let short_name = |group: &[Trial]| group[0].header.setup.controller.name.clone();
        let name = |group: &Vec<Trial>| {
            let (digest, namesakes) =
                (&group[0].digest, sorted.iter().filter(|other| short_name(other) == short_name(group)));
            let is_plain =
                digest.controllers.len() == 1 && !digest.learning && !group[0].header.setup.controller.is_external();
            if is_plain && namesakes.count() == 1 { short_name(group) } else { digest.controller() }
        };
        let names: Vec<String> = sorted.iter().map(name).collect();
        Self { groups: names.into_iter().zip(sorted).map(|(name, trials)| Group::new(name, trials)).collect() }
    }

    fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.groups.iter().flat_map(|group| &group.logs)
    }

    pub fn write_csv(&self, out: impl std::io::Write) -> Result<()> {
        write_csv(self.groups.iter().map(|group| (&group.controller[..], &group.logs[..])), out)
    }

    /// The conditions, and whether they were the same for all.
    pub fn conditions(&self) -> String {
        let distinct = |of: fn(&Trial) -> &String| {
            Vec::from_iter(self.trials().map(|trial| &of(trial)[..]).collect::<BTreeSet<_>>())
        };
        let (robots, goals) = (distinct(|trial| &trial.digest.robot), distinct(|trial| &trial.digest.goal));
        let caution =
            if robots.len() * goals.len() > 1 { " The trials differ in these, so compare them with care." } else { "" };
        format!("Robot: {}. Goal: {}.{caution}", robots.join(" or "), goals.join(" or "))
    }

    /// For a terminal. A page has the conditions in its origin instead.
    pub fn to_text(&self) -> String {
        let mut page = self.tables();
        page.blocks.insert(0, Block::Text(self.conditions()));
        page.to_text()
    }

    fn tables(&self) -> Page {
        let (trials, reached) = (self.trials().count(), self.trials().filter(|trial| trial.reached).count());
        let rows = (0..MEASURES.len()).flat_map(|place| self.groups.iter().map(move |group| group.measure_row(place)));
        let blocks = vec![
            Block::table(
                ["controller", "trials", "reached", "95% interval (%)", "failed"],
                self.groups.iter().map(Group::outcome_row),
            ),
            Block::Text("Over the trials that reached the goal:".into()),
            Block::table(["", "controller", "trials", "minimum", "maximum", "mean", "deviation", "95% interval"], rows),
        ];
        Page { title: format!("{trials} trials, of which {reached} reached the goal"), blocks }
    }

    /// `given` stands in for the arena of every log.
    fn maps(&self, given: Option<&Arena>) -> Result<Vec<Figure>> {
        let arena_of = |trial: &Trial| given.or(trial.header.scene.arena.as_ref()).cloned();
        let mut arenas = Vec::new();
        for arena in self.trials().map(arena_of) {
            if !arenas.contains(&arena) && arenas.len() < MOST_ARENAS {
                arenas.push(arena);
            }
        }
        let draw = |arena: Option<Arena>| {
            let (start, mut paths, mut marks) =
                (arena.as_ref().map(|arena| arena.start).unwrap_or_default(), Vec::new(), Vec::new());
            for (colour, group) in self.groups.iter().enumerate() {
                for trial in group.logs.iter().filter(|trial| arena_of(trial) == arena).take(MOST_PATHS) {
                    let (name, style) = if trial.reached { ("", Style::Path) } else { (", failed", Style::Faint) };
                    paths.push(trial.track.path(&(group.controller.clone() + name), colour, start).styled(style));
                    marks.extend(trial.track.marks(start));
                }
            }
            let caption = format!(
                "The paths of {} of the {} trials by odometry, each from the start pose.",
                paths.len(),
                self.trials().count()
            );
            Ok(Figure::new("paths", Map { arena, series: [paths, marks].concat() }.to_svg()?, caption))
        };
        arenas.into_iter().map(draw).collect()
    }

    pub fn page(&self, arena: Option<&Arena>) -> Result<Page> {
        let mut page = self.tables();
        page.blocks.push(Block::Figures(self.maps(arena)?));
        let rows = self.groups.iter().map(|group| group.rate.row(group.controller.clone())).collect();
        let rates = Strip { label: "trials that reached the goal (%)", rows }.to_svg()?;
        page.blocks.push(Block::figure(
            "reached",
            rates,
            "The share of trials that reached the goal, with its 95% interval.",
        ));
        for (name, label, measure) in MEASURES {
            let row = |group: &Group| {
                Spread::row(
                    format!("{} ({} of {})", group.controller, group.reached, group.trials),
                    of_successes(&group.logs, measure),
                )
            };
            let caption =
                format!("The {label} of each trial that reached the goal, under their mean and its 95% interval.");
            page.blocks.push(Block::figure(
                name,
                Strip { label, rows: self.groups.iter().map(row).collect() }.to_svg()?,
                caption,
            ));
        }
        let runs = self.groups.iter().flat_map(|group| {
            let commands: BTreeSet<_> = group.logs.iter().map(|trial| &trial.digest.command).collect();
            commands.into_iter().map(|command| [group.controllers.join(", "), command.clone()])
        });
        page.blocks
            .extend([Block::Heading("How the trials were run".into()), Block::table(["controller", "command"], runs)]);
        Ok(page)
    }
}
