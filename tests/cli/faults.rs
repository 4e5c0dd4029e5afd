//! Each fault gives a clear state under `watch`, which then recovers by itself.

use std::time::Duration;

use jiff::SignedDuration;
use placewatch::sim::{Fault, FaultKind};
use serde_json::json;

use crate::clouds::{API_2, Clouds};
use crate::shell::{Running, column, eventually};
use crate::watch::watching;

const BOTH: [&str; 2] = ["maas", "openstack"];

/// Changes both clouds and sees it, with no machine taken for gone on the way.
fn keeps_up(clouds: &Clouds, watch: &mut Running) {
    clouds.maas.edit(|state| state.allocate("spare", "ops"));
    clouds.nova.edit(|state| state.set_status("api-1", "SHUTOFF"));
    watch.says(&["\"status\"", "spare1"]);
    watch.says(&["\"status\"", "api-1", "SHUTOFF"]);
    assert!(!watch.seen.iter().any(|line| line.contains("\"gone\"")), "{:?}", watch.seen);
}

fn is_told_and_passes(effect: FaultKind, settings: &str) {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.write(".config/placewatch/config.toml", format!("[[maas]]\n{settings}\n[[openstack]]\n{settings}\n"));
    let mut watch = watching(&shell, "", &BOTH);
    clouds.maas.inject(Fault::new(effect.clone()));
    clouds.nova.inject(Fault::new(effect));
    for source in BOTH {
        watch.says(&["source-down", source]);
    }
    clouds.maas.heal();
    clouds.nova.heal();
    for source in BOTH {
        watch.says(&["source-up", source]);
    }
    keeps_up(&clouds, &mut watch);
}

#[test]
fn a_time_out() {
    is_told_and_passes(FaultKind::Hang, "timeout = '1s'");
}

#[test]
fn a_reset() {
    is_told_and_passes(FaultKind::Reset, "");
}

#[test]
fn a_body_that_is_cut_off() {
    is_told_and_passes(FaultKind::CutOff, "");
}

#[test]
fn a_body_that_stalls() {
    is_told_and_passes(FaultKind::SlowBody(Duration::from_secs(600)), "timeout = '1s'");
}

#[test]
fn a_proxys_page() {
    is_told_and_passes(FaultKind::ProxyPage(502), "");
    is_told_and_passes(FaultKind::ProxyPage(200), "");
}

#[test]
fn too_many_requests() {
    is_told_and_passes(FaultKind::Throttle(1), "");
}

#[test]
fn a_server_error() {
    is_told_and_passes(FaultKind::status(500), "");
}

#[test]
fn a_source_that_is_down_from_the_start_leaves_the_other_working() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    clouds.maas.inject(Fault::new(FaultKind::status(503)));
    let mut watch = shell.start("watch --json --interval 50ms");
    watch.says(&["maas: ", "503"]);
    watch.says(&["\"synced\"", "openstack"]);
    clouds.maas.heal();
    assert!(watch.until(&["\"source\":\"maas\""]).contains("\"synced\""));
    keeps_up(&clouds, &mut watch);
}

#[test]
fn an_expired_token_is_renewed_unnoticed() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let mut watch = watching(&shell, "", &BOTH);
    clouds.nova.edit(|state| state.clock.skew += state.token_life + SignedDuration::from_mins(1));
    eventually("it logs in again", || clouds.nova.edit(|state| state.logins) == 2);
    keeps_up(&clouds, &mut watch);
    assert!(!watch.seen.iter().any(|line| line.contains("source-down")), "{:?}", watch.seen);
}

#[test]
fn a_wrong_keystone_password_is_sent_once() {
    let clouds = Clouds::start();
    let shell = clouds.shell().set("OS_PASSWORD", "not-the-password");
    let attempts = || clouds.nova.edit(|state| std::mem::take(&mut state.failed_logins));
    for command in ["check", "place cores=1", "place --like api-1", "snapshot", "doctor", "watch --interval 10ms"] {
        shell.run(&format!("{command} --source openstack")).exits(2);
        assert_eq!(attempts(), 1, "{command}");
    }
    let mut watch = shell.start("watch --json --interval 10ms");
    watch.says(&["openstack: "]);
    clouds.maas.forget();
    eventually("the other source has been polled for a while", || clouds.maas.tally().requests > 50);
    assert_eq!(attempts(), 1);
}

#[test]
fn a_password_that_is_changed_while_watching_is_sent_once() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let mut watch = watching(&shell, "", &["openstack"]);
    clouds.nova.edit(|state| {
        state.secret = "rotated".into();
        state.clock.skew += state.token_life + SignedDuration::from_mins(1);
    });
    assert_eq!(watch.status(), Some(2));
    watch.says(&["source-down", "openstack"]);
    assert_eq!(clouds.nova.edit(|state| state.failed_logins), 1);
}

#[test]
fn endless_paging() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let mut watch = watching(&shell, "", &BOTH);
    clouds.nova.inject(Fault::new(FaultKind::EndlessPaging).on("changes-since"));
    clouds.nova.edit(|state| state.lock("api-2", true));
    watch.until(&["source-down", "openstack"]);
    clouds.nova.heal();
    watch.until(&["source-up"]);
    assert!(!watch.seen.iter().any(|line| line.contains("appeared")), "{:?}", watch.seen);
    keeps_up(&clouds, &mut watch);
}

#[test]
fn a_nova_cell_that_is_down() {
    let clouds = Clouds::without_findings();
    let shell = clouds.shell();
    let set_cell = |down| clouds.nova.edit(|state| state.hosts.get_mut("cmp-1").unwrap().cell_down = down);
    let mut watch = watching(&shell, "", &BOTH);
    set_cell(true);
    watch.until(&["openstack: "]);
    assert_eq!(shell.run("check --json").exits(2).warns("openstack: ").json()["complete"], false);
    set_cell(false);
    keeps_up(&clouds, &mut watch);
}

#[test]
fn null_missing_and_unknown_fields_change_no_finding() {
    let clouds = Clouds::start();
    let expected = clouds.shell().run("check --json").json();
    for (of_maas, of_nova, value) in [
        ("tag_names", "tags", Some(json!(null))),
        ("cpu_speed", "metadata", None),
        ("of_next_year", "of_next_year", Some(json!([{}]))),
    ] {
        clouds.maas.inject(Fault::new(FaultKind::field("witty-wolf", of_maas, value.clone())));
        clouds.nova.inject(Fault::new(FaultKind::field(API_2, of_nova, value)));
        assert_eq!(clouds.shell().run("check --json").exits(1).json(), expected, "{of_maas}");
        clouds.maas.heal();
        clouds.nova.heal();
    }
}

#[test]
fn a_record_with_a_retyped_field_is_named_and_the_rest_are_used() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    clouds.maas.inject(Fault::new(FaultKind::field("spare", "zone", Some(json!(7)))));
    clouds.nova.inject(Fault::new(FaultKind::field("api-1", "status", Some(json!({"is": "odd"})))));
    let report = shell.run("check --json").exits(1).warns("maas: ").warns("spare1").warns("openstack: ").json();
    assert_eq!(
        (&report["complete"], &column(&report["findings"], "kind")[..2]),
        (&json!(false), &["misplaced"; 2][..])
    );

    let mut watch = watching(&shell, "", &BOTH);
    watch.says(&["maas: ", "spare1"]);
    clouds.maas.heal();
    clouds.nova.heal();
    clouds.maas.edit(|state| state.allocate("spare", "ops"));
    watch.says(&["\"source\":\"maas\"", "spare1", "Allocated"]);
    watch.says(&["\"source\":\"openstack\"", "api-1"]);
}
