//! The advice for the finding under the cursor. It is worked out only when the cursor or the data changes.

use super::app::{App, CursorAdvice};
use crate::actions::Advice;
use crate::findings::Finding;

impl App {
    pub fn refresh_advice(&mut self) {
        let Some((source, finding)) = self.finding() else { return };
        if self.advice_on(source, finding).is_none() {
            self.advice = self.analysis(source).map(|analysis| CursorAdvice {
                finding: (source, finding.id.clone(), finding.rule),
                advice: Advice::on(finding, analysis, &self.data.overview),
            });
        }
    }

    /// Only the finding under the cursor is sure to have advice.
    pub fn advice_on(&self, source: usize, finding: &Finding) -> Option<&Advice> {
        let known = self.advice.as_ref()?;
        (known.finding == (source, finding.id.clone(), finding.rule)).then_some(&known.advice)
    }

    pub fn advice_at_cursor(&self) -> Option<&Advice> {
        self.finding().and_then(|(source, finding)| self.advice_on(source, finding))
    }
}
