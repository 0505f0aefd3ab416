//! A learned controller, shown box by box or as a graph.

use super::{
    Memory, Method, Output, PerceptBox, Role, Side, Task,
    units::{Units, outputs},
};

fn output_name(output: Output) -> String {
    match output {
        Output::Task(task) => format!("{:?} {}", Task::ALL[task], Task::ALL[task].meaning()),
        Output::Call(unit) => format!("call {}", Role::ALL[unit].name()),
    }
}

fn preferred(units: &Units, role: Role, percept: PerceptBox) -> Option<Output> {
    units.preferred(role, percept).map(|channel| outputs(role)[channel])
}

/// Each unit's choice in each box, and the dead states.
pub fn policy_table(memory: &Memory) -> String {
    let units = Units::new(memory);
    let row = |first: &str, cells: [String; 4]| {
        cells.iter().fold(format!("{first:<5}"), |row, cell| format!("{row}{cell:<16}")).trim_end().to_owned() + "\n"
    };
    let mut text = String::from("Channels:\n");
    for role in Role::ALL {
        text += &format!("  {:<4}{}\n", role.name(), outputs(role).map(output_name).join(", "));
    }
    text += "\nA box is left, forward, right, from 0 (nearest) to 3 (clear).\n";
    text += &row("box", Role::ALL.map(|role| role.name().into()));
    let mut dead = Vec::new();
    for percept in PerceptBox::all() {
        let cells = Role::ALL.map(|role| {
            preferred(&units, role, percept).map_or_else(
                || {
                    dead.push(format!("{} {percept}", role.name()));
                    "DEAD".into()
                },
                output_name,
            )
        });
        text += &row(&percept.to_string(), cells);
    }
    text + &format!("\nDead states: {}\n", if dead.is_empty() { "none".into() } else { dead.join(", ") })
}

/// The perceptive graphs for Graphviz: round states, square choices, and red for what is bad.
pub fn dot(memory: &Memory) -> String {
    let units = Units::new(memory);
    let colour = |good| if good { "black" } else { "red" };
    let mut text = String::from("digraph cbmu {\n  E [shape=doublecircle, color=red];\n");
    let arcs = units.arcs();
    let without_arcs = Units::new(&Memory { arcs: Vec::new(), ..memory.clone() });
    for role in Role::ALL.into_iter().filter(|role| memory.method == Method::Plain || role.side() == Side::Right) {
        let name = role.name();
        for percept in PerceptBox::all() {
            let state = format!("\"{name} {percept}\"");
            text += &format!("  {state} [color={}];\n", colour(preferred(&units, role, percept).is_some()));
            for (channel, output) in outputs(role).into_iter().enumerate() {
                let led_to =
                    arcs.iter().filter(|arcs| (arcs.unit, arcs.percept, arcs.channel) == (role, percept, channel));
                let mut targets: Vec<String> =
                    led_to.flat_map(|arcs| &arcs.to).map(|next| format!("\"{name} {next}\"")).collect();
                targets.extend((!without_arcs.channel_is_good(role, percept, channel)).then(|| "E".into()));
                if !targets.is_empty() {
                    let choice = format!("\"{name} {percept} {channel}\"");
                    let colour = colour(units.channel_is_good(role, percept, channel));
                    text += &format!("  {choice} [shape=box, label=\"{}\", color={colour}];\n", output_name(output));
                    text += &format!("  {state} -> {choice} -> {{ {} }};\n", targets.join(" "));
                }
            }
        }
    }
    text + "}\n"
}
