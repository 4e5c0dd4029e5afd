//! Compares a simulated body with a real one.

use std::collections::BTreeSet;

use serde_json::Value;

pub struct Comparison {
    /// Keys that must be there, with the same value, whenever the real server sent them.
    pub read: &'static str,
    /// Keys whose lists come in no fixed order.
    pub unordered: &'static str,
    /// Keys whose values the simulator makes up. All others that both have must be equal.
    pub made_up: &'static str,
}

fn among(keys: &str, key: &str) -> bool {
    keys.split_whitespace().any(|listed| listed == key)
}

impl Comparison {
    /// Adds a line for each difference.
    pub fn check(&self, path: &str, real: &Value, simulated: &Value, differences: &mut BTreeSet<String>) {
        let key = path.rsplit('/').next().unwrap();
        match (real, simulated) {
            _ if among(self.made_up, key) => {}
            (Value::Object(real), Value::Object(simulated)) => {
                for key in real.keys().chain(simulated.keys()).collect::<BTreeSet<_>>() {
                    let path = format!("{path}/{key}");
                    let is_data = key.len() == 36 || key.chars().all(|c| c.is_ascii_uppercase() || c == '_');
                    match (real.get(key), simulated.get(key)) {
                        (Some(real), Some(simulated)) => self.check(&path, real, simulated, differences),
                        (None, _) => drop(differences.insert(format!("{path} is not in the real reply"))),
                        _ if is_data || among(self.read, key) => drop(differences.insert(format!("{path} is missing"))),
                        _ => {}
                    }
                }
            }
            (Value::Array(real), Value::Array(simulated)) if real.len() == simulated.len() => {
                let (mut real, mut simulated) = (real.clone(), simulated.clone());
                if among(self.unordered, key) {
                    let name = |item: &Value| match ["uuid", "host", "allocations"].iter().find_map(|key| item.get(key))
                    {
                        Some(name) => format!("{name}{}", item["binary"]),
                        None => item.get("name").unwrap_or(item).to_string(),
                    };
                    real.sort_by_key(name);
                    simulated.sort_by_key(name);
                }
                real.iter()
                    .zip(&simulated)
                    .for_each(|(real, simulated)| self.check(path, real, simulated, differences));
            }
            (Value::Array(real), Value::Array(simulated)) => {
                differences.insert(format!("{path} has {} items, not {}", simulated.len(), real.len()));
            }
            (Value::Number(real), Value::Number(simulated)) if real.as_f64() == simulated.as_f64() => {}
            _ if real == simulated => {}
            _ => drop(differences.insert(format!("{path} is {simulated}, not {real}"))),
        }
    }
}

pub fn assert_none(differences: BTreeSet<String>) {
    let shown: Vec<_> = differences.iter().take(40).map(|line| line.chars().take(300).collect::<String>()).collect();
    assert!(differences.is_empty(), "{} differences:\n{}", differences.len(), shown.join("\n"));
}
