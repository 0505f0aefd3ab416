//! Section 5.1: a payment function is judged by the rules that it picks out of all that are possible.

use super::{Arena, OUTCOMES, learned_rules, outcomes, variant};
use crate::control::ControllerFile;
use crate::control::rcs::{Condition, Learning, Message, Rule};
use crate::plot::{Block, Page};
use crate::random::Random;
use crate::train::experiments::Seeds;
use anyhow::Result;
use khepera_calibration::codify::SPEEDS;
use std::sync::Arc;

const EXECUTIONS: usize = 15;
/// Table 8: the four actions that each of the first four systems has for every condition.
const ACTIONS: [[(i8, i8); 4]; 4] = [
    [(5, 0), (10, 5), (0, -5), (-5, 10)],
    [(5, -5), (10, 10), (0, 0), (-5, 5)],
    [(5, 5), (10, -5), (0, 10), (-5, 0)],
    [(5, 10), (10, 0), (0, 5), (-5, -5)],
];

/// The 31 conditions of Tables 5 to 7.
fn conditions() -> Vec<Condition> {
    let mut fields = [
        "00 ## ## ## ##",
        "## 00 ## ## ##",
        "## ## 00 ## ##",
        "## 01 ## ## ##",
        "## ## 01 ## ##",
        "## 01 01 ## ##",
        "## ## ## ## 00",
    ]
    .map(String::from)
    .to_vec();
    for code in ["01", "10", "11"] {
        fields.extend(["10 10", "10 11", "11 10", "11 11"].map(|sides| format!("{code} {sides} ## ##")));
        fields.extend(["00", "01", "10", "11"].map(|angle| format!("## ## ## {angle} {code}")));
    }
    fields
        .into_iter()
        .map(|fields| format!("{fields} ## ## ## ## ##").try_into().expect("each has 20 symbols"))
        .collect()
}

fn first_system(actions: [(i8, i8); 4]) -> Vec<Rule> {
    let code = |speed| SPEEDS.iter().position(|&known| known == speed).expect("Table 8 has the four speeds") as u32;
    let messages = actions.map(|(left, right)| Message(code(left) << 2 | code(right)));
    conditions().into_iter().flat_map(|condition| messages.map(|message| Rule::new(condition, message))).collect()
}

struct Tournament {
    arena: Arena,
    learning: Learning,
}

impl Tournament {
    fn file(&self, rules: Vec<Rule>) -> Arc<ControllerFile> {
        variant("rcs-random", |set| (set.learning, set.rules) = (self.learning, rules))
    }

    /// The two strongest rules for each condition, after all have started level.
    fn round(&self, rules: Vec<Rule>, random: &mut Random) -> Vec<Rule> {
        let (start, mut pilot) =
            (self.file(rules.iter().map(|rule| Rule::new(rule.condition, rule.message)).collect()), None);
        for index in 0..EXECUTIONS {
            self.arena.execute(&mut pilot, &start, index, random, |_| {});
        }
        let mut rules = pilot.as_ref().map_or(rules, |pilot| learned_rules(pilot).rules);
        rules.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        let best_two = |condition| rules.iter().copied().filter(move |rule| rule.condition == condition).take(2);
        conditions().into_iter().flat_map(best_two).collect()
    }

    /// Figure 14: four systems of 124 rules become two, then one, and then 62 rules.
    fn winner(&self, random: &mut Random) -> Vec<Rule> {
        let mut systems = ACTIONS.map(first_system).to_vec();
        loop {
            let winners: Vec<_> = systems.into_iter().map(|rules| self.round(rules, random)).collect();
            if winners.len() == 1 {
                return winners.concat();
            }
            systems = winners.chunks(2).map(<[_]>::concat).collect();
        }
    }
}

pub fn payment_tournament(seeds: Seeds) -> Result<Page> {
    // Only the environment pays, and no rule is added.
    let ours = Learning { population: 0, covering: false, ga_period: 0, bucket_brigade: 0.0, ..Learning::default() };
    let papers = Learning { k2: 1.0, k3: 3.0, ..ours };
    let functions = [
        ("Ours", ours),
        ("The paper's weights", papers),
        ("The paper's weights and its Ks of 0.02", Learning { ks: 0.02, ..papers }),
        ("Ours without approach", Learning { k1: 0.0, ..ours }),
        ("Ours without alignment", Learning { k2: 0.0, ..ours }),
        ("Ours without avoidance", Learning { k3: 0.0, ..ours }),
        ("No payment", Learning { ks: 0.0, ..ours }),
    ];
    let rows = functions.map(|(name, learning)| {
        let tournament = Tournament { arena: Arena::new(3, false), learning };
        let runs = seeds.run(20, |mut random| {
            let winner = tournament.file(tournament.winner(&mut random));
            let mut pilot = None;
            let execute = |start| tournament.arena.execute(&mut pilot, &winner, start, &mut random, |_| {});
            (0..EXECUTIONS).map(execute).collect::<Vec<_>>()
        });
        let [goals, seconds, contacts] = outcomes(runs.iter().flatten());
        [name.into(), goals, seconds, contacts]
    });
    let [goals, seconds, contacts] = OUTCOMES;
    let method = format!(
        "Each of 31 conditions starts with all 16 actions, shared among four systems. A system learns for {EXECUTIONS} executions, \
         and the two strongest actions of each condition go on to meet those of another system. The last 62 rules then drive \
         {EXECUTIONS} times more, with their strengths still changing. The paper chose its weights this way, and gives no scores."
    );
    Ok(Page {
        title: "A tournament for each payment function (section 5.1)".into(),
        blocks: vec![Block::Text(method), Block::table(["payment", goals, seconds, contacts], rows)],
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn the_four_systems_hold_the_papers_496_rules() {
        let rules = ACTIONS.map(first_system).concat();
        let distinct: BTreeSet<_> = rules.iter().map(|rule| (rule.condition.to_string(), rule.message.0)).collect();
        assert_eq!((rules.len(), distinct.len()), (496, 496));
    }
}
