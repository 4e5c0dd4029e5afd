//! Plans and runs through the library, on real clients.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use placewatch::actions::{Actions, Audit, Challenge, Options, Outcome, Plan, PlanRequest, Reason, Target, Verb};
use placewatch::cloud::Need;
use placewatch::config::{LocalMachine, Source};
use placewatch::intent::Import;
use placewatch::live::Live;
use tokio_util::sync::CancellationToken;

use crate::clouds::{Maas, id, juju_status};

/// How long to wait for what must happen, before the test fails.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Its plans are about its first source.
pub struct Rig(pub Actions);

impl Rig {
    pub async fn on(sources: impl IntoIterator<Item = Source>) -> Rig {
        Rig::from_machine(LocalMachine { user: "carol".into(), ..LocalMachine::default() }, sources).await
    }

    pub async fn from_machine(here: LocalMachine, sources: impl IntoIterator<Item = Source>) -> Rig {
        let live = Live::connect(sources.into_iter().map(Ok).collect(), None);
        live.read(&Need::Everything).await;
        Rig(Actions::new(live, Audit::temporary(), here))
    }

    pub async fn with_juju(maas: &Maas) -> Rig {
        Rig::on([maas.source("dc1")]).await.knowing(&juju_status(maas)).await
    }

    pub async fn knowing(self, export: &str) -> Rig {
        let import = Import::parse("export", export, true, Timestamp::now()).unwrap();
        self.0.live().import(vec![Arc::new(import)]).await;
        self
    }

    pub async fn plan(&self, verb: Verb, names: &[impl AsRef<str>]) -> Plan {
        self.0.plan(PlanRequest::new(verb, targets(names))).await
    }

    pub async fn run(&self, plan: &Plan) -> Vec<Outcome> {
        self.run_with(plan, Options::default(), &CancellationToken::new()).await
    }

    pub async fn run_with(&self, plan: &Plan, options: Options, cancel: &CancellationToken) -> Vec<Outcome> {
        self.0.run(plan.confirm(&answer(plan), options).unwrap(), cancel, &|_, _| ()).await
    }

    pub async fn release(&self, names: &[impl AsRef<str>]) -> Vec<Outcome> {
        self.run(&self.plan(Verb::Release, names).await).await
    }

    /// Why there is nothing to confirm.
    pub async fn refusal(&self, verb: Verb, name: &str) -> Reason {
        let plan = self.plan(verb, &[name]).await;
        assert!(plan.challenge().is_none() && plan.confirm_unseen(true, Options::default()).is_none(), "{name}");
        plan.refused[0].reason.clone()
    }
}

pub fn targets(names: &[impl AsRef<str>]) -> Vec<Target> {
    names.iter().map(|name| Target { source: 0, id: id(name.as_ref()).into() }).collect()
}

pub fn answer(plan: &Plan) -> String {
    match plan.challenge() {
        Some(Challenge::Yes) => "y".into(),
        Some(Challenge::Type(words)) => words,
        None => panic!("nothing to confirm: {:?}", plan.refused),
    }
}

pub fn endings(outcomes: &[Outcome]) -> Vec<&'static str> {
    outcomes.iter().map(|outcome| outcome.ending.word()).collect()
}
