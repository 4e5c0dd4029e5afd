//! The answer to a plan.

use itertools::Itertools;

use super::sentences::outages;
use super::table::Row;
use crate::estate::words::counted;
use crate::estate::{class_label, figure};
use crate::placement::Verdict;
use crate::placement::planner::{CellChange, CellFigures, PickAction, PlanAnswer, PlanPick, SourcePlan, StepFailure};
use crate::request::Outage;
use crate::text::PLAIN;
use crate::text::page::{Page, fit, sentence, widest};
use crate::text::words::few;

const MOST_FAILURES: usize = 10;
/// A plan with more machines is listed by set.
const MOST_PICKS: usize = 40;
const MOST_CELLS: usize = 16;
const MOST_IN_ORDER: usize = 30;

impl Page<'_> {
    pub fn plan_answer(&mut self, answer: &PlanAnswer) {
        self.plan_summary(answer);
        for plan in &answer.answers {
            self.gap();
            self.line([self.theme.title.of(&plan.source)]);
            self.source_plan(plan);
        }
    }

    /// What holds for all sources.
    pub fn plan_summary(&mut self, answer: &PlanAnswer) {
        let (theme, sources) = (self.theme, &answer.answers);
        let width = widest(sources.iter().map(|plan| &plan.source));
        for plan in sources.iter().filter(|_| sources.len() > 1) {
            let (style, symbol) = theme.verdict(plan.verdict);
            self.line([
                theme.title.of(fit(&plan.source, width)),
                style.of(format!("  {symbol} {}", plan.verdict.label())),
            ]);
        }
        if !answer.without_source.is_empty() {
            let steps = few(&answer.without_source);
            self.bullet(
                theme.verdict(Verdict::Unknown),
                &format!("Not checked, because no source is set up for their cloud: {steps}."),
            );
        } else if sources.is_empty() {
            self.bullet(theme.verdict(answer.verdict), "The plan creates and removes no machine.");
        }
        self.outages(&answer.outages);
        for note in &answer.notes {
            self.bullet((theme.warning, "▲"), &note.to_string());
        }
    }

    pub fn outages(&mut self, all: &[Outage]) {
        if !all.is_empty() {
            self.bullet((self.theme.warning, "▲"), &outages(all));
        }
    }

    pub fn source_plan(&mut self, plan: &SourcePlan) {
        let theme = self.theme;
        let (style, symbol) = theme.verdict(plan.verdict);
        self.hang([style.of(format!("{symbol} {}  ", plan.verdict.label()))], PLAIN, &plan.outcome.to_string());
        let requests = plan.picks.iter().map(|pick| &pick.request);
        let steps = requests.chain(plan.failures.iter().flat_map(|failure| &failure.requests)).unique().count();
        if plan.verdict != Verdict::Invalid && (plan.orders.tried > 1 || steps > 1) {
            self.hang([PLAIN.of("  ")], PLAIN, &plan.orders.to_string());
        }
        for doubt in &plan.doubts {
            self.hang([theme.warning.of("  ? ")], PLAIN, &doubt.text(usize::MAX));
        }
        plan.failures.iter().take(MOST_FAILURES).for_each(|failure| self.step_failure(failure));
        self.left_out(plan.failures.len().saturating_sub(MOST_FAILURES));
        for note in plan.notes.iter().filter(|note| note.about.is_warning()) {
            self.hang([theme.warning.of("  ▲ ")], PLAIN, &note.text(steps));
        }
        self.working_order(plan);
        for (rank, fix) in plan.fixes.iter().enumerate() {
            self.hang(
                [theme.good.of(if rank == 0 { "  Try  " } else { "       " })],
                PLAIN,
                &sentence(&fix.to_string()),
            );
        }
        self.plan_picks(plan);
        self.plan_removals(plan);
        self.left_afterwards(plan);
        self.gap();
        for note in plan.notes.iter().filter(|note| !note.about.is_warning()) {
            self.hang([theme.dim.of("  · ")], theme.dim, &note.text(steps));
        }
    }

    pub(super) fn section(&mut self, title: &str) {
        self.gap();
        self.hang([PLAIN.of("  ")], self.theme.title, title);
    }

    pub(super) fn left_out(&mut self, count: usize) {
        if count > 0 {
            let option = if self.is_printed() { "--json" } else { "the command line with --json" };
            self.hang([PLAIN.of("    ")], self.theme.dim, &format!("And {count} more. To see all, use {option}."));
        }
    }

    fn step_failure(&mut self, failure: &StepFailure) {
        let (style, symbol) = self.theme.verdict(failure.verdict);
        self.hang([style.of(format!("  {symbol} "))], self.theme.title, &few(&failure.requests));
        self.hang([PLAIN.of("    ")], PLAIN, &failure.reason());
        let explained = failure.answer.iter().filter(|_| failure.verdict == Verdict::NoFit);
        for funnel in explained.flat_map(|answer| &answer.funnels) {
            self.indented(|page| page.funnel(funnel));
        }
    }

    fn working_order(&mut self, plan: &SourcePlan) {
        let (order, lead) = (&plan.orders.working, [self.theme.good.of("  Order  ")]);
        if order.is_empty() {
            return;
        }
        let listed = order.iter().take(MOST_IN_ORDER).join(", ");
        let rest = if order.len() > MOST_IN_ORDER { ", and more that --json lists" } else { "" };
        let how = match plan.orders.working_needs_luck {
            true => "No order is safe. This one fits only if the cloud happens to choose the hosts below",
            false => "It fits if these run one at a time, in this order",
        };
        self.hang(lead, PLAIN, &format!("{how}: {listed}{rest}."));
    }

    fn plan_picks(&mut self, plan: &SourcePlan) {
        if plan.picks.is_empty() {
            return;
        }
        self.section(if plan.orders.working.is_empty() { "Where they land" } else { "Where they land in that order" });
        if plan.picks.len() <= MOST_PICKS {
            return self.table(&plan.picks.iter().map(|pick| self.pick_row(pick)).collect_vec());
        }
        let name = |pick: &PlanPick| pick.set.clone().unwrap_or_else(|| pick.request.clone());
        let sets = plan.picks.iter().into_group_map_by(|pick| name(pick));
        for set in plan.picks.iter().map(name).unique().take(MOST_PICKS) {
            let picks = &sets[&set];
            let zones = picks.iter().filter_map(|pick| pick.location.zone.as_ref()).sorted().dedup_with_count();
            let misplaced = picks.iter().filter(|pick| !pick.pick.as_asked).count();
            let mut text = few(zones.map(|(count, zone)| format!("{count} in {zone}")));
            text.extend((misplaced > 0).then(|| format!("; {misplaced} misplaced")));
            self.hang([PLAIN.of(format!("    {set}: "))], PLAIN, &text);
        }
        self.left_out(sets.len().saturating_sub(MOST_PICKS));
    }

    fn pick_row(&self, planned: &PlanPick) -> Row {
        let (theme, pick) = (self.theme, &planned.pick);
        let host = planned.host.as_deref().unwrap_or_default();
        let host = if pick.hosts.len() > 1 { format!("{host} (1 of {})", pick.hosts.len()) } else { host.into() };
        let (what, target) = match (planned.action, &pick.name, &planned.flavor) {
            (PickAction::AddContainer, machine, _) => {
                ("container".into(), machine.as_deref().unwrap_or_default().into())
            }
            (PickAction::Resize, _, flavor) => (format!("to {}", flavor.as_deref().unwrap_or_default()), host),
            (PickAction::Create, Some(machine), _) => ("machine".into(), machine.to_string()),
            (PickAction::Create, None, Some(flavor)) => (flavor.to_string(), host),
            (PickAction::Create, None, None) => ("new VM".into(), host),
        };
        let mark = if pick.as_asked { PLAIN.of("") } else { theme.misplaced.of("✖ misplaced") };
        vec![
            PLAIN.of(&planned.request),
            theme.dim.of(what),
            PLAIN.of(target),
            theme.dim.of(planned.location.place()),
            mark,
        ]
    }

    fn plan_removals(&mut self, plan: &SourcePlan) {
        if plan.removals.is_empty() {
            return;
        }
        self.section(&format!("It removes {}", counted(plan.removals.len(), "machine")));
        let rows = plan.removals.iter().take(MOST_PICKS).map(|removal| {
            let host = removal.host.as_deref().unwrap_or_default();
            vec![
                PLAIN.of(&removal.request),
                PLAIN.of(&removal.name),
                self.theme.dim.of(host),
                self.theme.dim.of(removal.location.place()),
            ]
        });
        self.table(&rows.collect_vec());
        self.left_out(plan.removals.len().saturating_sub(MOST_PICKS));
    }

    fn left_afterwards(&mut self, plan: &SourcePlan) {
        let (theme, changed) = (self.theme, plan.cells.iter().filter(|cell| cell.has_changed()).collect_vec());
        if changed.is_empty() {
            return;
        }
        self.section("Free before and after");
        let classes = changed.iter().flat_map(|cell| &cell.before.gauges).map(|gauge| &gauge.class).unique();
        let classes = classes
            .filter(|class| changed.iter().any(|cell| cell.before.free(class) != cell.after.free(class)))
            .collect_vec();
        let shows_ready = changed.iter().any(|cell| cell.before.ready != cell.after.ready);
        let change = |cell: &CellChange, show: &dyn Fn(&CellFigures) -> Option<String>| match (
            show(&cell.before),
            show(&cell.after),
        ) {
            (Some(before), Some(after)) if before != after => PLAIN.of(format!("{before} → {after}")),
            (before, _) => theme.dim.of(before.unwrap_or_default()),
        };
        let row = |cell: &&CellChange| -> Row {
            let free = classes.iter().map(|class| change(cell, &|figures| Some(figure(class, figures.free(class)?))));
            let ready = shows_ready.then(|| change(cell, &|figures| Some(figures.ready.to_string())));
            [PLAIN.of(format!("{} / {}", cell.zone, cell.pool))].into_iter().chain(free).chain(ready).collect()
        };
        let labels = classes.iter().map(|class| class_label(class)).chain(shows_ready.then(|| "Ready".into()));
        let head = ["zone / pool".into()].into_iter().chain(labels).map(|label: String| theme.dim.of(label)).collect();
        self.wide_table(&[head].into_iter().chain(changed.iter().take(MOST_CELLS).map(row)).collect_vec());
        self.left_out(changed.len().saturating_sub(MOST_CELLS));
        if !plan.room_left.is_empty() {
            self.gap();
        }
        for room in &plan.room_left {
            self.hang([PLAIN.of("    ")], PLAIN, &sentence(&room.to_string()));
        }
    }
}
