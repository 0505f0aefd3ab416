//! How a logged run was made, in words.

use super::Header;
use serde_json::Value;

/// For a shell. Every argument stays one, whatever is in it.
pub fn command_line(arguments: impl IntoIterator<Item = String>) -> String {
    let quoted = |argument: String| {
        let is_plain = !argument.is_empty()
            && argument.chars().all(|symbol| symbol.is_ascii_alphanumeric() || "-_.,:/=@+".contains(symbol));
        if is_plain { argument } else { shlex::try_quote(&argument).unwrap_or_default().into_owned() }
    };
    arguments.into_iter().map(quoted).fold("khepera".into(), |line, argument| line + " " + &argument)
}

fn flags(key: &str, value: &Value) -> Vec<String> {
    let flag = format!("--{}", key.replace('_', "-"));
    match value {
        Value::Null | Value::Bool(false) => Vec::new(),
        Value::Bool(true) => vec![flag],
        Value::Array(values) => values.iter().flat_map(|value| flags(key, value)).collect(),
        Value::String(text) if text.starts_with('-') => vec![format!("{flag}={text}")],
        Value::String(text) => vec![flag, text.clone()],
        other => vec![flag, other.to_string()],
    }
}

impl Header {
    pub fn options(&self) -> Value {
        serde_json::from_str(&self.config).unwrap_or_default()
    }

    /// With the options that came from a config file.
    pub fn command(&self) -> String {
        let options = self.options();
        let all = options.as_object().into_iter().flatten().flat_map(|(key, value)| flags(key, value));
        command_line(["run".into()].into_iter().chain(all))
    }

    /// Whether it was a real one, as far as that is known.
    pub fn robot(&self) -> String {
        let options = self.options();
        match (options["emulate"] == true, options["world"].as_str(), options["port"].as_str()) {
            (true, Some(world), _) => format!("emulated, in {world}"),
            (true, None, _) => "emulated".into(),
            _ if self.scene.pseudo_terminal => "emulated or relayed (a pseudo-terminal)".into(),
            (.., Some(port)) => format!("on {port}"),
            _ => "unknown".into(),
        }
    }
}
