//! Controllers that play the same episodes, and what `eval` says of them.

use super::gallery::gallery;
use super::pairing::{Difference, difference_blocks};
use super::{Attempt, EpisodeTable, Evaluation, Score, Upshot, Worlds, score_table};
use crate::control::{ControllerFile, Task};
use crate::plot::{Block, Page, Row, Strip};
use crate::statistics::Spread;
use anyhow::Result;
use serde::{Serialize, Serializer, ser::SerializeStruct};
use std::{io::Write, sync::Arc};

#[derive(Serialize)]
struct Entrant {
    name: String,
    hash: String,
    scores: Vec<Score>,
    #[serde(skip)]
    evaluation: Evaluation,
}

#[derive(Default)]
struct Drawings {
    rates: Vec<Row>,
    measures: Vec<Row>,
    galleries: Vec<Block>,
}

pub struct Contest {
    /// Never empty.
    entrants: Vec<Entrant>,
    episodes: usize,
    differences: Vec<Difference>,
    drawings: Option<Drawings>,
}

type Measure = fn(&Attempt) -> Option<f32>;

/// A task's chief measure: a file's name, a label, what the dots are, and the measure itself.
fn chief_measure(task: Task) -> (&'static str, &'static str, &'static str, Measure) {
    match task {
        Task::Goal => ("time", "time (s)", "episodes that reached the goal", |attempt| {
            (attempt.upshot == Upshot::Reached).then_some(attempt.seconds)
        }),
        Task::Wander => ("coverage", "coverage (%)", "episodes", |attempt| Some(100.0 * attempt.ground?.coverage)),
        Task::Wall => ("wall-speed", "speed along walls (mm/s)", "episodes", Attempt::wall_mm_s),
    }
}

impl Contest {
    /// Each controller comes with its name, and takes the place of the one in `evaluation`.
    pub fn new(
        controllers: Vec<(String, Arc<ControllerFile>)>,
        evaluation: Evaluation,
        episodes: usize,
        draws: bool,
    ) -> Self {
        let enter = |(name, controller): (String, Arc<ControllerFile>)| Entrant {
            name,
            hash: controller.hash(),
            scores: Vec::new(),
            evaluation: Evaluation { controller, ..evaluation.clone() },
        };
        let entrants = controllers.into_iter().map(enter).collect();
        Self { entrants, episodes, differences: Vec::new(), drawings: draws.then(Drawings::default) }
    }

    fn task(&self) -> Task {
        self.entrants[0].evaluation.conditions.goal.task()
    }

    pub fn play(&mut self, worlds: &Worlds, mut table: Option<&mut EpisodeTable<impl Write>>) -> Result<()> {
        let task = self.task();
        let (.., measure) = chief_measure(task);
        let mut played: Vec<(&str, Vec<Attempt>)> = Vec::new();
        for Entrant { name, scores, evaluation, .. } in &mut self.entrants {
            let attempts = evaluation.play(worlds, self.episodes);
            let score = evaluation.sum_up(worlds, &attempts);
            table.as_mut().map(|table| table.add(name, worlds.name(), &attempts)).transpose()?;
            if let Some(Drawings { rates, measures, galleries }) = &mut self.drawings {
                let label = format!("{name} in {}", worlds.name());
                rates.push(score.rate().row(label.clone()));
                measures.push(Spread::row(label, attempts.iter().filter_map(measure).map(f64::from)));
                galleries.extend(gallery(name, evaluation, worlds, &attempts)?);
            }
            let against = |(baseline, theirs): &(&str, Vec<Attempt>)| {
                Difference::new(task, worlds.name(), (name, &attempts), (baseline, theirs))
            };
            self.differences.extend(played.iter().map(against));
            scores.push(score);
            played.push((name, attempts));
        }
        Ok(())
    }

    pub fn tables(&self) -> Page {
        let Evaluation { desk, time_limit, seed, .. } = &self.entrants[0].evaluation;
        let names: Vec<String> =
            self.entrants.iter().map(|entrant| format!("{} {}", entrant.name, entrant.hash)).collect();
        let title = format!(
            "{}: {} simulated episodes each{}, on {} desks with seed {seed}, limited to {time_limit:?}",
            names.join(", "),
            self.episodes,
            ["", " of wandering", " of wall following"][self.task() as usize],
            desk.name(),
        );
        let scores: Vec<_> = self.entrants.iter().map(|entrant| (&entrant.name, &entrant.scores)).collect();
        let mut blocks = vec![score_table(&scores)];
        if !self.differences.is_empty() {
            blocks.extend(difference_blocks(&self.differences));
        }
        Page { title, blocks }
    }

    pub fn page(&self) -> Result<Page> {
        let mut page = self.tables();
        if let Some(Drawings { rates, measures, galleries }) = &self.drawings {
            let (name, label, dots, _) = chief_measure(self.task());
            let rates = Strip { label: "episodes that succeeded (%)", rows: rates.clone() }.to_svg()?;
            let measures = Strip { label, rows: measures.clone() }.to_svg()?;
            page.blocks.push(Block::figure(
                "success",
                rates,
                "The share of episodes that succeeded, with its 95% interval.",
            ));
            page.blocks.push(Block::figure(
                name,
                measures,
                format!("The {label} of {dots}, under their mean and its 95% interval."),
            ));
            page.blocks.extend(galleries.iter().cloned());
        }
        Ok(page)
    }
}

/// One controller's scores are a plain list.
impl Serialize for Contest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let [only] = &self.entrants[..] {
            return only.scores.serialize(serializer);
        }
        let mut fields = serializer.serialize_struct("Contest", 2)?;
        fields.serialize_field("controllers", &self.entrants)?;
        fields.serialize_field("differences", &self.differences)?;
        fields.end()
    }
}
