//! The two papers' experiments, each with our figures beside theirs.

mod cbmu;
mod pole;
mod rcs;

use crate::plot::{Block, Page};
use crate::random::{Random, Stream};
use rayon::prelude::*;

pub struct Experiment {
    pub name: &'static str,
    pub about: &'static str,
    paper: &'static str,
    run: fn(Seeds) -> anyhow::Result<Page>,
}

impl Experiment {
    pub fn run(&self, seeds: Seeds) -> anyhow::Result<Page> {
        let mut page = (self.run)(seeds)?;
        page.blocks.insert(0, Block::Text(format!("The paper is {}. Our figures are from simulation.", self.paper)));
        Ok(page)
    }
}

const RCS_PAPER: &str =
    "Sanchis, Isasi, Molina and Segovia, \"Applying classifier systems to learn the reactions in mobile robots\"";
const CBMU_PAPER: &str = "Davesne and Barret, \"Constraint based Memory Units for Reactive Navigation Learning\"";

pub const ALL: [Experiment; 11] = [
    Experiment {
        name: "payment-tournament",
        about: "The RCS paper's section 5.1: choosing a payment function",
        paper: RCS_PAPER,
        run: rcs::payment_tournament,
    },
    Experiment {
        name: "discrimination",
        about: "Its Table 12: rule groups' strengths",
        paper: RCS_PAPER,
        run: rcs::discrimination,
    },
    Experiment {
        name: "seeded-ga",
        about: "Its section 5.3: the GA, from ten good rules",
        paper: RCS_PAPER,
        run: rcs::seeded_genetic_algorithm,
    },
    Experiment {
        name: "rcs-vs-cs",
        about: "Its figure 18: RCS against the traditional CS",
        paper: RCS_PAPER,
        run: rcs::against_traditional,
    },
    Experiment {
        name: "static-dynamic",
        about: "Its Tables 13 and 14: static and dynamic worlds",
        paper: RCS_PAPER,
        run: rcs::static_and_dynamic,
    },
    Experiment {
        name: "cbmu-curve",
        about: "The CbMU paper's figure 13: the Khepera's learning curve",
        paper: CBMU_PAPER,
        run: cbmu::learning_curve,
    },
    Experiment {
        name: "cbmu-shared",
        about: "The same with our default method",
        paper: CBMU_PAPER,
        run: cbmu::shared_method,
    },
    Experiment {
        name: "cbmu-areas",
        about: "The paper's method, with a perceptual area for each channel",
        paper: CBMU_PAPER,
        run: cbmu::with_areas,
    },
    Experiment { name: "cbmu-new-world", about: "Its move to a new world", paper: CBMU_PAPER, run: cbmu::new_world },
    Experiment {
        name: "pole",
        about: "Its pole, with and without contexts and propagation",
        paper: CBMU_PAPER,
        run: pole::pole,
    },
    Experiment { name: "cart-pole", about: "Its three-unit cart-pole", paper: CBMU_PAPER, run: pole::cart_pole },
];

#[derive(Clone, Copy, Debug)]
pub struct Seeds {
    pub first: u64,
    /// Instead of the experiment's own number of runs.
    pub count: Option<usize>,
}

impl Seeds {
    fn run<T: Send>(self, usual_count: usize, run: impl Fn(Random) -> T + Sync) -> Vec<T> {
        (0..self.count.unwrap_or(usual_count))
            .into_par_iter()
            .map(|index| run(Random::new(Stream::Experiment, self.first).branch(index as u64)))
            .collect()
    }
}

fn mean(values: impl IntoIterator<Item = f32>) -> f32 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

fn count<T>(runs: &[T], passed: impl Fn(&T) -> bool) -> String {
    runs.iter().filter(|run| passed(run)).count().to_string()
}

/// Values against their place in the list, counted from one.
fn numbered(values: impl IntoIterator<Item = f32>) -> impl Iterator<Item = [f32; 2]> {
    values.into_iter().enumerate().map(|(index, value)| [index as f32 + 1.0, value])
}
