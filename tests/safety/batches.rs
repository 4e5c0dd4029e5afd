//! Several writes, and what goes wrong among them.

use itertools::Itertools;
use placewatch::actions::{Detail, Fate, Options, Seen, Verb};
use placewatch::cloud::Erase;
use placewatch::sim::maas::Status;
use placewatch::sim::{Fault, FaultKind, Gate, Pace, SECRET};
use tokio_util::sync::CancellationToken;

use crate::clouds::{asked, assert_has, maas, nova, strays, written};
use crate::rig::{Rig, endings};

const WEB: [&str; 6] = ["web-1", "web-2", "web-3", "web-4", "web-5", "web-6"];

#[tokio::test]
async fn twenty_strays_cost_one_list_of_hosts_and_each_follows_its_own_read() {
    let maas = maas(20).await;
    let rig = Rig::with_juju(&maas).await;
    let plan = rig.plan(Verb::Release, &strays(20)).await;
    maas.forget();
    assert_eq!(endings(&rig.run(&plan).await), ["done"; 20]);
    assert_eq!((asked(&maas, "pods/ "), maas.requests().len()), (1, 3 + 20 * 4));
    for name in strays(20) {
        let about = |line: &String| line.split(['/', '=']).any(|word| word == format!("id-{name}"));
        let lines = maas.requests().iter().map(ToString::to_string).filter(about).collect_vec();
        let steps = ["GET /MAAS/api/2.0/machines/", "events/", "op=release", "GET /MAAS/api/2.0/machines/"];
        lines.iter().zip_eq(steps).for_each(|(line, step)| assert_has(line, step));
    }
}

#[tokio::test]
async fn a_refusal_mid_batch_is_not_sent_again_and_stops_no_other() {
    let (maas, nova) = (maas(6).await, nova().await);
    for (name, status) in [("stray-2", 401), ("stray-3", 403), ("stray-4", 404), ("stray-5", 409)] {
        let body = format!("expected signature &{SECRET}");
        maas.inject(Fault::new(FaultKind::Status(status, body)).on("POST").on(name));
    }
    let outcomes = Rig::with_juju(&maas).await.release(&strays(6)).await;
    assert_eq!(endings(&outcomes), ["done", "failed", "refused", "refused", "refused", "done"]);
    assert_eq!(written(&maas), strays(6));
    assert!(!format!("{outcomes:?}").contains(SECRET));

    for (name, status) in [("web-2", 403), ("web-3", 404), ("web-4", 409)] {
        nova.inject(Fault::new(FaultKind::status(status)).on("DELETE").on(name));
    }
    let outcomes = Rig::on([nova.source("cloud")]).await.release(&WEB).await;
    assert_eq!(endings(&outcomes), ["done", "refused", "refused", "refused", "done", "done"]);
    assert_eq!(written(&nova), WEB);
}

#[tokio::test]
async fn a_write_with_no_clear_answer_is_looked_into_and_never_sent_again() {
    let (maas, nova) = (maas(5).await, nova().await);
    let faults = [FaultKind::status(500), FaultKind::LoseReply, FaultKind::ActThenFail(504), FaultKind::Reset];
    for (number, effect) in (1..).zip(faults) {
        maas.inject(Fault::new(effect.clone()).on(&format!("POST stray-{number}")));
        nova.inject(Fault::new(effect).on(&format!("DELETE web-{number}")));
    }
    maas.inject(Fault::new(FaultKind::LoseReply).on("set_zone"));
    let (on_maas, on_nova) = (Rig::with_juju(&maas).await, Rig::on([nova.source("cloud")]).await);
    let (names, relabel) = (strays(5), on_maas.plan(Verb::Relabel, &["wolf"]).await);
    let (released, deleted, relabelled) =
        tokio::join!(on_maas.release(&names), on_nova.release(&WEB[..5]), on_maas.run(&relabel));
    for outcomes in [&released, &deleted] {
        assert_eq!(endings(outcomes), ["unknown", "done", "done", "unknown", "done"]);
    }
    assert!(matches!(&released[0].detail, Detail::NoClearAnswer { seen: Seen::State(it), .. } if it == "Deployed"));
    assert_eq!(endings(&relabelled), ["done"]);
    assert_eq!(written(&maas), [names, vec!["wolf".into()]].concat());
    assert_eq!(written(&nova), WEB[..5]);
}

#[tokio::test]
async fn a_token_that_expires_mid_batch_is_renewed_but_a_refused_login_is_sent_once() {
    for (password, failed_logins, left) in [(SECRET, 0, 0..1), ("changed", 1, 3..7)] {
        let nova = nova().await;
        let rig = Rig::on([nova.source("cloud")]).await;
        let cloud = nova.clone();
        let revoke = move || {
            cloud.edit(|state| {
                state.secret = password.into();
                state.expire_tokens();
            });
        };
        nova.inject(Fault::new(FaultKind::before(revoke)).on("DELETE").after(1).times(1));
        rig.release(&WEB).await;
        assert_eq!(nova.edit(|state| state.failed_logins), failed_logins);
        assert!(left.contains(&nova.edit(|state| WEB.iter().filter_map(|name| state.server(name)).count())));
    }
}

#[tokio::test]
async fn three_are_written_at_a_time_and_the_rest_can_be_cancelled() {
    let maas = maas(6).await;
    let rig = Rig::with_juju(&maas).await;
    let gates: [Gate; 3] = Default::default();
    for gate in &gates {
        maas.inject(Fault::new(FaultKind::HoldRequest(gate.clone())).on("op=release").times(1));
    }
    let (plan, cancel) = (rig.plan(Verb::Release, &strays(6)).await, CancellationToken::new());
    let operator = async {
        gates[2].reached().await;
        cancel.cancel();
        gates.iter().for_each(Gate::open);
    };
    let (outcomes, ()) = tokio::join!(rig.run_with(&plan, Options::default(), &cancel), operator);
    assert_eq!(endings(&outcomes), ["sent", "sent", "sent", "cancelled", "cancelled", "cancelled"]);
    assert_eq!(written(&maas), strays(3));
}

#[tokio::test]
async fn a_release_is_followed_to_its_end_and_a_late_failure_is_logged() {
    let maas = maas(2).await;
    maas.edit(|state| state.clock.pace = Pace::Manual);
    let rig = Rig::with_juju(&maas).await;
    for (name, end) in [("stray-1", Status::READY), ("stray-2", Status::FAILED_RELEASING)] {
        let cloud = maas.clone();
        let finish = FaultKind::before(move || cloud.edit(|state| state.set_status(name, end)).unwrap());
        maas.inject(Fault::new(finish).on(&format!("GET machines/id-{name}/")).after(2));
    }
    let outcomes = rig.release(&strays(2)).await;
    assert_eq!(endings(&outcomes), ["done", "failed"]);
    assert!(matches!(&outcomes[1].detail, Detail::FailedInCloud { status, .. } if status == "Failed releasing"));
    let logged = rig.0.audit().recent().into_iter().map(|record| format!("{} {}", record.machine.name, record.outcome));
    assert_eq!(logged.sorted().collect_vec(), ["stray-1 sent", "stray-2 failed"]);
}

#[tokio::test]
async fn a_release_carries_who_and_why_and_nothing_that_was_not_asked_for() {
    let maas = maas(2).await;
    let rig = Rig::with_juju(&maas).await;
    rig.release(&["stray-1"]).await;
    let options = Options { comment: Some("ticket 7&force=true".into()), erase: Some(Erase::Quick) };
    rig.run_with(&rig.plan(Verb::Release, &["stray-2"]).await, options, &CancellationToken::new()).await;
    let writes = maas.writes();
    let keys = |write: usize| writes[write].query.iter().chain(&writes[write].form).map(|(key, _)| key).join(" ");
    assert_eq!([keys(0), keys(1)], ["op comment", "op comment erase quick_erase secure_erase"]);
    assert_eq!((writes[1].param("quick_erase"), writes[1].param("secure_erase")), (Some("true"), Some("false")));
    for words in ["carol", "ticket 7&force=true", "stray: "] {
        assert_has(writes[1].param("comment").unwrap(), words);
    }
}

#[tokio::test]
async fn a_composed_vm_that_is_being_erased_is_not_promised_to_come_back() {
    let maas = maas(0).await;
    maas.edit(|cloud| (cloud.clock.pace, cloud.erases_on_release) = (Pace::Manual, true));
    let outcomes = Rig::with_juju(&maas).await.release(&["wolf", "plain"]).await;
    let details = outcomes.into_iter().map(|outcome| outcome.detail).collect_vec();
    assert_eq!(details, [Fate::ProbablyDeleted, Fate::Ready].map(|then| Detail::Erasing { then }));
}
