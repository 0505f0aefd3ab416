//! Episodes in simulated time, and what is built on them: evaluation, training and experiments.

mod attempt;
mod contest;
mod controllers;
mod episode;
mod episode_table;
mod evaluate;
mod evolution;
pub mod experiments;
mod furnishing;
mod gallery;
mod ground;
mod handling;
mod pairing;
mod rehearse;
mod rig;
mod score;
mod worlds;

pub use attempt::{Attempt, Upshot};
pub use contest::Contest;
pub use controllers::load_controller;
pub use episode::{Conditions, Episode, GoalKind, USUAL_TICK};
pub use episode_table::EpisodeTable;
pub use evaluate::{Evaluation, MOST_EPISODES, TIME_LIMIT};
pub use evolution::{Evolution, Fitness, Origin, Syllabus};
pub use furnishing::Furnishing;
pub use gallery::{arena, trajectory_map};
pub use ground::Ground;
pub use handling::Handling;
pub use rehearse::{Rehearsal, Rehearsed};
pub use rig::{Question, Rig};
pub use score::{Score, score_table};
pub use worlds::Worlds;
