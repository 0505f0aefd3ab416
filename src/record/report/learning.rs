//! A run's learning curves.

use crate::plot::{Block, Chart, Series, Shape, Style};
use crate::record::{Entry, Lessons, thinning::Timeline};
use anyhow::Result;

pub struct Curves {
    lessons: Lessons,
    learned_at_all: bool,
    ended: u32,
    reached: u32,
    /// By the episode: its seconds, those again if it ran out of time, its failures and its bumper trips.
    episodes: Timeline<4>,
    failures: Timeline<1>,
}

impl Curves {
    pub fn new(is_learning: bool) -> Self {
        let (episodes, failures) = (Timeline::new(), Timeline::new());
        Self {
            lessons: Lessons::new(is_learning),
            learned_at_all: is_learning,
            ended: 0,
            reached: 0,
            episodes,
            failures,
        }
    }

    pub fn follow(&mut self, entry: &Entry) {
        if let Some(lesson) = self.lessons.follow(entry) {
            let seconds = lesson.time.as_secs_f32();
            let timed_out = if lesson.reached { f32::NAN } else { seconds };
            self.episodes
                .add(lesson.number as f32, [seconds, timed_out, lesson.failures as f32, lesson.bumper_trips as f32]);
            (self.ended, self.reached) = (self.ended + 1, self.reached + u32::from(lesson.reached));
        }
        if self.lessons.is_learning && matches!(entry, Entry::Tick(_)) {
            self.failures.add(entry.time().as_secs_f32(), [self.lessons.failures as f32]);
        }
    }

    /// Format 1 has no failures.
    pub fn blocks(&self, has_failures: bool) -> Result<Vec<Block>> {
        if !self.learned_at_all {
            return Ok(Vec::new());
        }
        let failures = if has_failures { self.lessons.failures.to_string() } else { "not logged".into() };
        let counts = [
            ("Episodes ended", self.ended.to_string()),
            ("Goals reached", self.reached.to_string()),
            ("Failures", failures),
        ];
        let mut blocks = vec![Block::Heading("Learning".into()), Block::measures(counts)];
        if self.ended > 0 {
            let line = |name, series| Series::line(name, series, self.episodes.points(series));
            let times = vec![line("episode", 0), line("ran out of time", 1).styled(Style::Marks(Shape::Cross))];
            let mishaps = has_failures.then(|| line("failures", 2)).into_iter().chain([line("bumper trips", 3)]);
            blocks.extend([
                Block::figure(
                    "episode-times",
                    Chart::new(["episode", "time (s)"], times).to_svg()?,
                    "The learning curve: the time that each episode took.",
                ),
                Block::figure(
                    "episode-failures",
                    Chart::new(["episode", "count"], mishaps.collect()).to_svg()?,
                    "What went wrong in each episode.",
                ),
            ]);
        }
        if has_failures {
            let chart = Chart::new(
                ["time (s)", "failures so far"],
                vec![Series::line("", 0, self.failures.points(0)).styled(Style::Path)],
            );
            blocks.push(Block::figure(
                "failures",
                chart.to_svg()?,
                "Failures so far. The curve flattens if the controller learns to avoid them.",
            ));
        }
        Ok(blocks)
    }
}
