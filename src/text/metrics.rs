//! Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use serde_json::{Value, json};

/// All are gauges. Alert rules depend on these names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case", prefix = "placewatch_")]
pub enum Metric {
    SourceUp,
    SourceComplete,
    SourceReadTimestampSeconds,
    SourceAgeSeconds,
    Findings,
    RuleFindings,
    HostState,
    Machines,
    ZoneUsed,
    ZoneCapacity,
    PoolUsed,
    PoolCapacity,
    Room,
}

type Labels = BTreeMap<&'static str, String>;

#[derive(Default)]
pub struct Metrics(BTreeMap<Metric, BTreeMap<Labels, u64>>);

impl Metric {
    fn help(self) -> &'static str {
        match self {
            Metric::SourceUp => "1 if the source could be read.",
            Metric::SourceComplete => "1 if the source was read with nothing hidden or missing.",
            Metric::SourceReadTimestampSeconds => "When the source was read, as Unix time.",
            Metric::SourceAgeSeconds => "How old the source's data was when these metrics were written.",
            Metric::Findings => "Findings of each kind.",
            Metric::RuleFindings => "Findings of each rule that has any.",
            Metric::HostState => "1 for the state that the host is in, and 0 for the others.",
            Metric::Machines => "Machines or servers with each status.",
            Metric::ZoneUsed => "What is in use in the zone, in the unit of the resource class.",
            Metric::ZoneCapacity => {
                "What the zone can hold with overcommit, less the free room of hosts out of service."
            }
            Metric::PoolUsed => "What is in use in the pool, in the unit of the resource class.",
            Metric::PoolCapacity => {
                "What the pool can hold with overcommit, less the free room of hosts out of service."
            }
            Metric::Room => "How many more machines of the flavor or size fit in the zone.",
        }
    }
}

impl Metrics {
    pub fn add(&mut self, metric: Metric, labels: &[(&'static str, &str)], value: u64) {
        let labels = labels.iter().map(|(name, value)| (*name, value.to_string())).collect();
        self.0.entry(metric).or_default().insert(labels, value);
    }

    pub fn json(&self) -> Value {
        let series = self.0.iter().flat_map(|(metric, series)| {
            series.iter().map(|(labels, value)| json!({"name": metric.to_string(), "labels": labels, "value": value}))
        });
        json!({"metrics": series.collect_vec()})
    }
}

impl Display for Metrics {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let escaped = |value: &str| value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        for (metric, series) in &self.0 {
            writeln!(f, "# HELP {metric} {}\n# TYPE {metric} gauge", metric.help())?;
            for (labels, value) in series {
                let labels = labels.iter().map(|(name, value)| format!("{name}=\"{}\"", escaped(value))).join(",");
                writeln!(f, "{metric}{{{labels}}} {value}")?;
            }
        }
        Ok(())
    }
}
