//! The choices that a cloud or Juju makes at random: among equal hosts, equal machines or equal zones.

use std::cell::RefCell;
use std::rc::Rc;

/// The default makes no choice, and the allocator then makes its usual assumption. Clones share their state.
#[derive(Clone, Default)]
pub(super) struct Ties(Option<Rc<RefCell<Chooser>>>);

enum Chooser {
    Random(fastrand::Rng),
    /// After the end of `script`, it takes the first option.
    Scripted {
        script: Vec<usize>,
        made: Vec<Choice>,
    },
}

struct Choice {
    chosen: usize,
    options: usize,
}

impl Ties {
    pub fn random(seed: u64) -> Ties {
        Ties(Some(Rc::new(Chooser::Random(fastrand::Rng::with_seed(seed)).into())))
    }

    pub fn scripted(script: Vec<usize>) -> Ties {
        Ties(Some(Rc::new(Chooser::Scripted { script, made: Vec::new() }.into())))
    }

    pub fn are_assumed(&self) -> bool {
        self.0.is_none()
    }

    /// An index below the number of options. They are counted only if there is a choice to make.
    pub fn choose(&self, count_options: impl FnOnce() -> usize) -> Option<usize> {
        let mut chooser = self.0.as_ref()?.borrow_mut();
        Some(match (count_options(), &mut *chooser) {
            (0 | 1, _) => 0,
            (options, Chooser::Random(rng)) => rng.usize(..options),
            (options, Chooser::Scripted { script, made }) => {
                let chosen = script.get(made.len()).map_or(0, |chosen| chosen % options);
                made.push(Choice { chosen, options });
                chosen
            }
        })
    }

    /// The script that repeats the choices made so far, and the next script in a walk through all of them.
    pub fn scripts(&self) -> (Vec<usize>, Option<Vec<usize>>) {
        let chooser = self.0.as_ref().map(|chooser| chooser.borrow());
        let Some(Chooser::Scripted { made, .. }) = chooser.as_deref() else { return (Vec::new(), None) };
        let same: Vec<_> = made.iter().map(|choice| choice.chosen).collect();
        let last_open = made.iter().rposition(|choice| choice.chosen + 1 < choice.options);
        let next = last_open.map(|at| [&same[..at], &[same[at] + 1]].concat());
        (same, next)
    }
}
