//! How fresh and how complete a source's data is.

use jiff::Timestamp;

use super::page::Page;
use super::{PLAIN, TextStyle, Theme};
use crate::estate::Cloud;
use crate::estate::words::{age, counted};
use crate::live::{DataOrigin, Freshness, IntentState, Overview, SourceState};

/// Something that the user has to know to read the screen correctly.
#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub grave: bool,
    pub text: String,
}

/// About one source, the gravest first.
pub fn notices(overview: &Overview, source: &SourceState, now: Timestamp) -> Vec<Notice> {
    let notice = |grave, text: String| Notice { grave, text: format!("{}: {text}", source.name) };
    let old = source.age(now).filter(|_| source.analysis.is_some());
    let progress = source.progress;
    let mut found = Vec::new();
    if let Some(failure) = source.failure() {
        let shown = old.as_ref().map(|old| format!("shown as it was {old} ago: ")).unwrap_or_default();
        let retry = failure.retry_at.filter(|at| *at > now).map(|at| format!(" (next try in {})", age(now, at)));
        found.push(notice(true, format!("{shown}{}{}", failure.reason, retry.unwrap_or_default())));
    }
    let old = old.unwrap_or_default();
    let reading = progress.map_or("reading".into(), |progress| format!("reading, {progress}"));
    found.extend(match (source.origin, overview.freshness(source, now)) {
        (DataOrigin::Snapshot, _) => {
            source.read_at.map(|taken| notice(false, format!("a snapshot from {taken:.0}, {old} old; read-only")))
        }
        (_, Freshness::Failing) => None,
        (DataOrigin::Cache, _) => Some(notice(false, format!("from the cache, {old} old; {reading}"))),
        (_, Freshness::Loading) => Some(notice(false, format!("{reading}; findings are not complete yet"))),
        (_, Freshness::Old) if !overview.interval.is_zero() => {
            Some(notice(true, format!("{old} old: the last poll has not been answered yet")))
        }
        _ => progress.map(|progress| notice(false, progress.to_string())),
    });
    // When the whole source fails, that explains the websocket too.
    let websocket = source.websocket_failure.as_ref().filter(|_| source.failure().is_none());
    found.extend(websocket.map(|failure| notice(false, failure.to_string())));
    if source.unverified {
        found.push(notice(false, "its TLS certificate is not verified (verify: false)".into()));
    }
    found.extend(
        source.analysis.iter().flat_map(|analysis| &analysis.estate.gaps).map(|gap| notice(false, gap.to_string())),
    );
    found
}

impl Theme {
    pub fn notice(&self, notice: &Notice) -> (TextStyle, &'static str) {
        if notice.grave { (self.failed, "!") } else { (self.warning, "▲") }
    }
}

impl Page<'_> {
    pub fn source(&mut self, overview: &Overview, source: &SourceState, now: Timestamp) {
        let theme = self.theme;
        for notice in &notices(overview, source, now) {
            self.bullet(theme.notice(notice), &notice.text);
        }
        let Some(analysis) = &source.analysis else { return };
        let (estate, review) = (&analysis.estate, &analysis.review);
        for warning in &review.warnings {
            self.bullet((theme.warning, "▲"), &warning.to_string());
        }
        let version = match &estate.cloud {
            Cloud::Maas(maas) => format!("MAAS {}", maas.version),
            Cloud::Nova(nova) => format!("Nova 2.{}", nova.microversion),
        };
        let rights = if estate.account.admin { "admin" } else { "not an admin" };
        let writes = if source.read_only { ", read-only" } else { "" };
        self.field("cloud", format!("{version}, as {} ({rights}){writes}", estate.account.user));
        let (zones, pools) = (counted(estate.zones.len(), "zone"), counted(estate.pools.len(), "pool"));
        let (machines, hosts) = (counted(estate.machines.len(), "machine"), counted(estate.hosts.len(), "host"));
        self.field("holds", format!("{machines}, {hosts}, {zones}, {pools}"));
        self.fields(
            "not checked",
            review.not_run.iter().map(|skipped| format!("{}: {}", skipped.rule, skipped.reason)),
        );
    }

    pub fn intents(&mut self, overview: &Overview) {
        let summary =
            |intent: &IntentState| intent.import.as_ref().map_or("not read".into(), |import| import.summary());
        self.fields("intent", overview.intents.iter().map(|intent| format!("{}: {}", intent.name, summary(intent))));
        for failure in overview.intents.iter().filter_map(|intent| intent.failure.as_ref()) {
            self.hang([self.theme.failed.of("! ")], PLAIN, failure);
        }
        for unused in overview.unmatched.iter().chain(&overview.unused_rules()) {
            self.bullet((self.theme.warning, "▲"), &unused.to_string());
        }
    }
}
