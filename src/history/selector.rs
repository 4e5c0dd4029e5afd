//! Chooses changes by their kind.

use strum::VariantArray;

use super::change::{Change, ChangeDetail, ChangeKind};
use crate::findings::Kind;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Selector {
    Change(ChangeKind),
    /// A finding of this kind has opened.
    Finding(Kind),
}

impl Selector {
    pub fn all() -> impl Iterator<Item = Selector> {
        let changes = ChangeKind::VARIANTS.iter().copied().map(Selector::Change);
        changes.chain(Kind::VARIANTS.iter().copied().map(Selector::Finding))
    }

    pub fn name(self) -> &'static str {
        match self {
            Selector::Change(kind) => kind.into(),
            Selector::Finding(kind) => kind.word(),
        }
    }
}

impl Change {
    /// No selectors choose everything. A count of lost changes is always chosen, because any of them might have been.
    pub fn is_chosen_by(&self, selectors: &[Selector]) -> bool {
        let chooses = |selector: &Selector| match (*selector, &self.detail) {
            (Selector::Change(ChangeKind::Host), ChangeDetail::HostDown { .. }) => true,
            (Selector::Change(kind), _) => kind == self.kind(),
            (Selector::Finding(kind), ChangeDetail::FindingOpened { finding }) => kind == finding.kind,
            (Selector::Finding(_), _) => false,
        };
        selectors.is_empty() || matches!(self.detail, ChangeDetail::Lost { .. }) || selectors.iter().any(chooses)
    }
}
