//! A finding and its advice.

use super::PLAIN;
use super::page::{Page, sentence};
use crate::actions::Advice;
use crate::findings::Finding;

impl Page<'_> {
    pub fn evidence(&mut self, finding: &Finding) {
        let (ink, symbol) = self.theme.kind(finding.kind);
        self.hang([ink.of(format!("{symbol} {}  ", finding.word()))], PLAIN, &finding.evidence);
    }

    pub fn advice(&mut self, advice: &Advice) {
        self.hang([self.theme.good.of("→ ")], PLAIN, &advice.text);
        if let Some(command) = &advice.command {
            self.command(command);
        }
        if let Some(caution) = &advice.caution {
            self.hang([self.theme.warning.of("▲ ")], PLAIN, caution);
        }
    }

    pub fn reason(&mut self, name: &str, reason: &str) {
        self.hang([self.theme.failed.of("✖ "), self.theme.title.of(format!("{name}  "))], PLAIN, &sentence(reason));
    }
}
