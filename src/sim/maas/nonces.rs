//! The OAuth nonces that have been used. MAAS accepts each only once.

use std::collections::{HashSet, VecDeque};

const NONCES_KEPT: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct Nonces {
    seen: HashSet<String>,
    oldest_first: VecDeque<String>,
}

impl Nonces {
    pub fn is_new(&mut self, nonce: &str) -> bool {
        if !self.seen.insert(nonce.into()) {
            return false;
        }
        self.oldest_first.push_back(nonce.into());
        if self.oldest_first.len() > NONCES_KEPT {
            self.oldest_first.pop_front().map(|oldest| self.seen.remove(&oldest));
        }
        true
    }
}
