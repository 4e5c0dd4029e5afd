//! The findings for which `check` exits 1.

use std::str::FromStr;

use strum::VariantArray;

use crate::findings::{Finding, Kind, Rule};
use crate::text::words::suggestion;

#[derive(Clone, Copy, PartialEq)]
pub enum FailOn {
    /// This kind, or a worse one.
    Kind(Kind),
    Rule(Rule),
}

impl FailOn {
    pub fn covers(self, finding: &Finding) -> bool {
        match self {
            FailOn::Kind(kind) => finding.kind <= kind,
            FailOn::Rule(rule) => finding.rule == rule,
        }
    }
}

impl FromStr for FailOn {
    type Err = String;

    fn from_str(word: &str) -> Result<FailOn, String> {
        let kinds = Kind::VARIANTS.iter().map(|kind| (kind.word(), FailOn::Kind(*kind)));
        let all = kinds.chain(Rule::VARIANTS.iter().map(|rule| (rule.name(), FailOn::Rule(*rule))));
        all.clone().find(|(name, _)| *name == word).map(|(_, found)| found).ok_or_else(|| {
            let hint = suggestion(word, all.map(|(name, _)| name));
            format!("give misplaced, stray, advisory, or a rule such as host-down{hint}")
        })
    }
}
