//! Shows a plan, gets its confirmation and carries it out.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::arguments::Consent;
use super::output::Stream;
use super::prompt;
use super::results::{Ended, Results};
use super::setup::Setup;
use super::signals::{interrupted, stopped};
use super::status::Status;
use crate::actions::{Confirmed, Options, Outcome, Plan, Stage};
use crate::text::erasing;
use crate::text::page::{Page, widest};

pub struct Asker<'a> {
    pub consent: &'a Consent,
    pub options: Options,
    pub setup: &'a Setup,
}

/// How far a plan came.
#[derive(Clone, Copy, PartialEq)]
pub enum Reached {
    NotConfirmed,
    Cancelled,
    End,
}

impl Asker<'_> {
    /// Whether there is a person to ask.
    pub fn is_attended(&self) -> bool {
        !self.consent.yes && !self.consent.dry_run && io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    pub fn show(&self, plan: &Plan) -> io::Result<()> {
        let (output, attended) = (&self.setup.output, self.is_attended());
        let stream = if output.json || (attended && !io::stdout().is_terminal()) { Stream::Err } else { Stream::Out };
        if (output.json && !attended) || plan.request.targets.is_empty() {
            return Ok(());
        }
        output.page(stream, |page| describe(page, plan, &self.options))
    }

    pub async fn decide(&self, plan: &mut Plan) -> Result<(Results, Reached)> {
        let (consent, options) = (self.consent, self.options.clone());
        if let Some(reason) = plan.preview.clone().filter(|_| !consent.dry_run) {
            plan.refuse_all(&reason);
        }
        if consent.yes && !consent.anyway {
            plan.keep_remedies();
        }
        self.show(plan)?;
        let confirmed = match plan.challenge() {
            _ if consent.dry_run => Err(Ended::unsent("planned", "a dry run: nothing was sent", Status::Clean)),
            None => Err(Ended::unsent("done", "nothing had to be sent", Status::Clean)),
            Some(challenge) if self.is_attended() => plan
                .confirm(&prompt::answer(&challenge).await?, options)
                .ok_or_else(|| Ended::unsent("declined", "not confirmed: nothing was sent", Status::Wrong)),
            Some(_) => plan.confirm_unseen(consent.anyway, options).filter(|_| consent.yes).ok_or_else(|| {
                Ended::unsent("refused", "no terminal to ask on, and no --yes: nothing was sent", Status::Wrong)
            }),
        };
        Ok(match confirmed {
            Ok(confirmed) => {
                let (outcomes, reached) = self.carry_out(confirmed).await;
                (Results::of(plan, outcomes.into_iter().map(Ended::from).collect()), reached)
            }
            Err(ended) => {
                if !plan.names().is_empty() {
                    self.setup.output.warn(&ended.detail);
                }
                (Results::of(plan, vec![ended; plan.names().len()]), Reached::NotConfirmed)
            }
        })
    }

    async fn carry_out(&self, confirmed: Confirmed) -> (Vec<Outcome>, Reached) {
        let (plan, output, cancel) = (confirmed.plan(), &self.setup.output, CancellationToken::new());
        let (names, moves_servers) =
            (plan.names().into_iter().cloned().collect_vec(), plan.request.verb.moves_servers());
        let (looks, name_width) = (names.iter().map(|_| AtomicUsize::new(0)).collect_vec(), widest(&names));
        let report = |position: usize, stage: Stage| {
            let is_news = match stage {
                Stage::Waiting | Stage::Checking => false,
                // Once, and only for a machine that the first look found still on its way.
                Stage::Following(_) => looks[position].fetch_add(1, Ordering::Relaxed) == 1,
                Stage::Ended(_) => true,
            };
            // A closed output must not stop a batch half way.
            if is_news && !output.json {
                output.page(Stream::Out, |page| page.stage(&names[position], name_width, &stage)).ok();
            }
        };
        // A handler for the hang-up would undo `nohup`.
        let survives_hang_up = moves_servers && !self.is_attended();
        let signal = async || if survives_hang_up { stopped().await } else { interrupted().await };
        let cancel_on_signal = async {
            signal().await;
            cancel.cancel();
            if moves_servers {
                output.warn("No more moves start. Those under way are finished first. Interrupt again to leave now.");
            }
            // A closing terminal can send its hang-up twice.
            if moves_servers {
                stopped().await
            } else {
                interrupted().await
            };
            std::process::exit(Status::Error as i32)
        };
        let outcomes = tokio::select! {
            biased;
            never = cancel_on_signal => never,
            outcomes = self.setup.actions.run(confirmed, &cancel, &report) => outcomes,
        };
        (outcomes, if cancel.is_cancelled() { Reached::Cancelled } else { Reached::End })
    }
}

fn describe(page: &mut Page, plan: &Plan, options: &Options) {
    page.say(page.theme.title, &plan.question());
    page.plan(plan);
    // The top of a long plan has scrolled away by the time that the question is asked.
    if plan.request.verb.destroys() && plan.items().len() > 1 {
        page.gap();
        page.say(page.theme.title, &plan.question());
        page.plan_warnings(plan);
    }
    if plan.refused.iter().any(|refusal| refusal.reason.needs_restart()) {
        page.gap();
        page.say(page.theme.dim, "Add --cold to allow cold migrations of running servers.");
    }
    if let Some(erase) = options.erase.filter(|_| !plan.items().is_empty()) {
        let on_maas = plan.items().iter().any(|item| item.machine.maas().is_some());
        page.say(page.theme.warning, if on_maas { erasing(erase) } else { "Only MAAS can erase disks." });
    }
}
