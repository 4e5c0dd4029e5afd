//! The keys that lead to a write. Each only asks for a plan, which the user then has to confirm.

use itertools::Itertools;

use super::app::{App, Mode};
use super::hosts::HostOrZone;
use super::message::SideEffect;
use super::scroll::Scroll;
use super::sort::natural_key;
use super::words::verb_for;
use crate::actions::{PlanRequest, Target, Verb};
use crate::findings::{Finding, Remedy};

impl App {
    /// Plans the write that fixes the finding. If placewatch has none, it shows the advice.
    pub fn fix(&mut self) -> Vec<SideEffect> {
        if self.acts_on_selection() {
            return self.fix_selected();
        }
        let Some((source, finding)) = self.finding() else {
            if self.target_or_notify().is_some() {
                self.notify("This machine has no finding.");
            }
            return Vec::new();
        };
        if let Some(verb) = self.write_that_fixes(source, finding) {
            return self.plan_write(verb);
        }
        if let Some(advice) = self.advice_on(source, finding).cloned() {
            self.mode = Mode::Advice { finding: Box::new(finding.clone()), advice, scroll: Scroll::default() };
        }
        Vec::new()
    }

    /// The write that `f` would plan for this finding.
    pub fn write_that_fixes(&self, source: usize, finding: &Finding) -> Option<Verb> {
        let analysis = self.analysis(source)?;
        let exists = analysis.estate.position(&finding.id).is_some();
        let can_stay = finding.remedy == Remedy::Migrate && analysis.fixes().instead.contains_key(&finding.id);
        verb_for(finding.remedy).filter(|_| exists && !can_stay && self.is_writable(source))
    }

    fn fix_selected(&mut self) -> Vec<SideEffect> {
        let verb = |target: &Target| verb_for(self.analysis(target.source)?.finding(&target.id)?.remedy);
        match self.selected.iter().map(verb).all_equal_value() {
            Ok(Some(verb)) => return self.plan_write(verb),
            Ok(None) => self.notify("placewatch cannot fix these itself. Press u, then f on one to see how."),
            Err(_) => self.notify("The selected machines need different fixes. Press u to unselect them."),
        }
        Vec::new()
    }

    /// For the selected machines, or else for the one under the cursor.
    pub fn plan_write(&mut self, verb: Verb) -> Vec<SideEffect> {
        let (targets, unlisted) = if self.acts_on_selection() {
            let order = |target: &Target| {
                (target.source, self.machine(target).map(|machine| natural_key(&machine.name)), target.id.clone())
            };
            (self.selected.iter().cloned().sorted_by_cached_key(order).collect(), self.selected_but_unlisted())
        } else {
            let Some(target) = self.target_or_notify() else { return Vec::new() };
            (vec![target], 0)
        };
        self.ask_for_plan(PlanRequest::new(verb, targets), unlisted)
    }

    /// For the host under the cursor, or for the hosts of the zone under the cursor.
    pub fn plan_for_hosts(&mut self, verb: Verb) -> Vec<SideEffect> {
        let Some((source, place)) = self.host_or_zone_at_cursor() else {
            self.notify("Move to a host first, or to a zone in the grid. Press 8 for the hosts.");
            return Vec::new();
        };
        let names = match place {
            HostOrZone::Host(name) => vec![name],
            HostOrZone::Zone(zone) => {
                let hosts = self.analysis(source).into_iter().flat_map(|analysis| &analysis.estate.hosts);
                hosts.filter(|host| host.zone == zone).map(|host| host.name.clone()).collect()
            }
        };
        if names.is_empty() {
            self.notify("This zone has no hosts.");
            return Vec::new();
        }
        self.ask_for_plan(PlanRequest::new(verb, names.into_iter().map(|id| Target { source, id }).collect()), 0)
    }

    pub fn hide_run(&mut self) {
        if let Mode::Running(run) = std::mem::replace(&mut self.mode, Mode::Browse) {
            self.hidden_run = Some(run);
            self.notify("The work goes on. Press f to see it again.");
        }
    }

    pub fn show_run(&mut self) {
        if let Some(run) = self.hidden_run.take() {
            self.mode = Mode::Running(run);
        }
    }

    pub fn ask_for_plan(&mut self, request: PlanRequest, unlisted: usize) -> Vec<SideEffect> {
        self.plan_number += 1;
        self.mode = Mode::Planning { request: request.clone(), unlisted };
        vec![SideEffect::Plan(self.plan_number, request)]
    }
}
