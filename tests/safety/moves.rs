//! Migrations and drains, judged by what the simulated Nova received and where its servers ended up.

use std::sync::Arc;

use itertools::Itertools;
use placewatch::actions::{Challenge, Detail, Difference, Options, Outcome, Plan, PlanRequest, Reason, Target, Verb};
use placewatch::sim::{Fault, FaultKind, Gate, OpenStackState, Pace, SimulatedCloud};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

use crate::clouds::{Nova, id, maas, nova, server, written};
use crate::program::{Program, Ran, WITH_JUJU};
use crate::rig::{PATIENCE, Rig, endings};
use crate::shell::{Shell, column};

const FIRST: &str = "cmp-1.cloud.example";

fn program(nova: &Nova) -> Program {
    Program { shell: Shell::with(nova.variables()).set("USER", "carol") }
}

fn place(nova: &Nova, name: &str) -> (String, String) {
    nova.edit(|cloud| cloud.server(name).map(|it| (it.host.clone().unwrap(), it.status.clone())).unwrap())
}

fn servers_on(nova: &Nova, host: &str) -> usize {
    nova.edit(|cloud| cloud.servers.iter().filter(|it| it.host.as_deref() == Some(host)).count())
}

fn reason_of(nova: &Nova, host: &str) -> Option<String> {
    nova.edit(|cloud| cloud.hosts[host].disabled_reason.clone())
}

fn document(ran: &Ran) -> Value {
    serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{}{}", ran.out, ran.err))
}

async fn rig(nova: &Nova) -> Rig {
    Rig::on([nova.source("cloud")]).await
}

async fn drain(rig: &Rig, host: &str) -> Plan {
    rig.0.plan(PlanRequest::new(Verb::Drain, vec![Target { source: 0, id: host.into() }])).await
}

async fn until(holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.unwrap();
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), signal).unwrap();
}

#[tokio::test]
async fn a_drain_disables_first_empties_the_host_and_enable_undoes_it() {
    let nova = nova().await;
    nova.edit(|cloud| cloud.set_status("web-1", "SHUTOFF"));
    let program = program(&nova);
    let ran = program.run("drain cmp-2 --yes --reason 'new disks' --json").await;
    assert_eq!((ran.status, servers_on(&nova, "cmp-2")), (0, 0), "{}{}", ran.out, ran.err);
    assert_eq!((nova.writes()[0].method.as_str(), reason_of(&nova, "cmp-2")), ("PUT", Some("new disks".into())));
    let document = document(&ran);
    assert_eq!(
        (column(&document["hosts"], "name"), column(&document["results"], "outcome")),
        (vec!["cmp-2"], vec!["done"; 7])
    );
    for result in document["results"].as_array().unwrap() {
        let (how, status) = if result["name"] == "web-1" { ("cold", "SHUTOFF") } else { ("live", "ACTIVE") };
        assert_eq!((&result["from"], &result["how"]), (&json!("cmp-2"), &json!(how)));
        assert_eq!(
            place(&nova, result["name"].as_str().unwrap()),
            (result["to"].as_str().unwrap().into(), status.into())
        );
    }
    let log = std::fs::read_to_string(program.audit_path()).unwrap();
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let begun = lines.filter(|it| it["outcome"] == "pending").counts_by(|it| it["action"].to_string());
    assert_eq!(["disable", "migrate", "confirm-migration"].map(|it| begun[&json!(it).to_string()]), [1, 7, 1]);

    nova.forget();
    let again = program.run("drain cmp-2 --yes").await;
    assert_eq!((again.status, nova.writes().len()), (0, 0), "{}", again.err);
    assert_eq!((program.run("enable cmp-2 --yes").await.status, reason_of(&nova, "cmp-2")), (0, None));
}

#[tokio::test]
async fn nothing_is_sent_without_consent_or_when_read_only() {
    let nova = nova().await;
    let program = program(&nova);
    program.file("saved.json", &program.run("snapshot").await.out);
    for (line, status, outcome) in [
        ("drain cmp-2 --dry-run", 0, "planned"),
        ("drain cmp-2 --dry-run --yes", 0, "planned"),
        ("drain cmp-2 --dry-run --read-only", 0, "planned"),
        ("drain cmp-2 --dry-run --snapshot saved.json", 0, "planned"),
        ("drain cmp-2", 1, "refused"),
        ("drain cmp-2 --yes --anyway --read-only", 1, "refused"),
        ("drain cmp-2 --yes --anyway --snapshot saved.json", 1, "refused"),
        ("migrate web-1 --yes", 1, "refused"),
        ("migrate web-1 --yes --anyway --to cmp-2", 1, "refused"),
    ] {
        let ran = program.run(&format!("{line} --json")).await;
        assert_eq!((ran.status, &ran.result("web-1")["outcome"]), (status, &json!(outcome)), "{line}");
    }
    assert_eq!([program.run("drain cmp-9 --yes").await.status, program.run("drain --yes").await.status], [2, 2]);
    assert_eq!(written(&nova), [""; 0]);
}

#[tokio::test]
async fn yes_alone_stands_for_a_remedy_and_for_a_drain_that_empties_its_hosts() {
    let nova = nova().await;
    let program = program(&nova);
    assert_eq!((program.run("migrate etcd-2 --yes").await.status, written(&nova)), (0, vec!["etcd-2".into()]));
    assert_eq!(program.run("check").await.status, 0);

    nova.forget();
    nova.edit(|cloud| cloud.set_status("web-1", "SUSPENDED"));
    assert_eq!((program.run("drain cmp-2 --yes").await.status, written(&nova)), (1, vec![]));
    let ran = program.run("drain cmp-2 --yes --anyway --json").await;
    assert_eq!((ran.status, ran.result("web-1")["to"].is_null()), (1, true));
    assert_eq!(nova.edit(|cloud| cloud.servers.iter().filter(|it| it.host.as_deref() == Some("cmp-2")).count()), 1);
}

#[tokio::test]
async fn a_running_server_is_restarted_only_with_cold_and_its_name_typed() {
    let nova = nova().await;
    nova.edit(|cloud| cloud.hosts.get_mut("cmp-2").unwrap().hypervisor_version = 9_000_000);
    let rig = rig(&nova).await;
    assert!(rig.refusal(Verb::Migrate, "web-1").await.needs_restart());
    let request = PlanRequest { may_restart: true, ..PlanRequest::new(Verb::Migrate, crate::rig::targets(&["web-1"])) };
    let plan = rig.0.plan(request).await;
    assert_eq!(plan.challenge(), Some(Challenge::Type("web-1".into())));
    assert_eq!((endings(&rig.run(&plan).await), place(&nova, "web-1").1), (vec!["done"], "ACTIVE".into()));
}

#[tokio::test]
async fn a_move_is_not_sent_after_a_change_to_its_server_or_its_host() {
    let changes: [fn(&mut OpenStackState) -> Option<()>; 6] = [
        |cloud| cloud.set_status("etcd-2", "SHUTOFF"),
        |cloud| cloud.lock("etcd-2", true),
        |cloud| cloud.migrate("etcd-2", "cmp-2"),
        |cloud| cloud.migrate("etcd-1", "cmp-2"),
        |cloud| cloud.disable("cmp-3", Some("fans")),
        |cloud| {
            cloud.move_host("cmp-3", "az2");
            Some(())
        },
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let nova = nova().await;
        let rig = rig(&nova).await;
        let plan = rig.plan(Verb::Migrate, &["etcd-2"]).await;
        assert_eq!(plan.items()[0].operation.route().unwrap().1, "cmp-3");
        nova.edit(change).unwrap();
        assert_eq!((endings(&rig.run(&plan).await), written(&nova)), (vec!["refused"], vec![]), "change {number}");
    }
}

#[tokio::test]
async fn a_move_with_no_clear_answer_is_never_sent_again() {
    for (fault, ending, host) in [
        (FaultKind::LoseReply, "done", "cmp-3"),
        (FaultKind::ActThenFail(504), "done", "cmp-3"),
        (FaultKind::Reset, "unknown", FIRST),
        (FaultKind::ProxyPage(200), "unknown", FIRST),
        (FaultKind::Status(409, "{}".into()), "refused", FIRST),
    ] {
        let nova = nova().await;
        let rig = rig(&nova).await;
        nova.inject(Fault::new(fault).on("POST /action"));
        assert_eq!(endings(&rig.run(&rig.plan(Verb::Migrate, &["etcd-2"]).await).await), [ending]);
        assert_eq!((written(&nova).len(), place(&nova, "etcd-2").0), (1, host.into()));
    }
}

#[tokio::test]
async fn no_server_moves_from_a_host_that_could_not_be_disabled_or_was_enabled_again() {
    let detail = |outcomes: &[Outcome]| outcomes[0].detail.clone();
    for fault in [FaultKind::Status(403, "{}".into()), FaultKind::ProxyPage(200), FaultKind::Reset] {
        let nova = nova().await;
        let rig = rig(&nova).await;
        nova.inject(Fault::new(fault).on("PUT"));
        let outcomes = rig.run(&drain(&rig, FIRST).await).await;
        assert_eq!(
            (detail(&outcomes), nova.writes().len()),
            (Detail::NotSent(Reason::HostNotDisabled { host: FIRST.into() }), 1)
        );
    }
    let nova = Arc::new(nova().await);
    let (rig, cloud) = (rig(&nova).await, nova.clone());
    nova.inject(
        Fault::new(FaultKind::Before(Arc::new(move || _ = cloud.edit(|it| it.disable(FIRST, None)))))
            .on("POST /action"),
    );
    let outcomes = rig.run(&drain(&rig, FIRST).await).await;
    assert_eq!(detail(&outcomes[1..]), Detail::NotSent(Reason::Changed { difference: Difference::HostEnabled }));
}

#[tokio::test]
async fn after_a_failed_move_the_next_plan_avoids_that_host_and_waits_for_consent() {
    let nova = nova().await;
    nova.edit(|cloud| cloud.hosts.get_mut("cmp-3").unwrap().refuses_migrations = true);
    let program = program(&nova);
    let ran = program.run("migrate etcd-2 --yes --json").await;
    assert_eq!((ran.status, &ran.result("etcd-2")["outcome"], written(&nova).len()), (2, &json!("failed"), 1));
    assert_eq!((program.run("migrate etcd-2 --yes").await.status, place(&nova, "etcd-2").0), (0, "cmp-2".into()));
}

#[tokio::test]
async fn a_server_that_arrives_before_its_host_is_disabled_is_reported_and_not_moved() {
    let nova = Arc::new(nova().await);
    let cloud = nova.clone();
    let boot = move || _ = cloud.edit(|it| it.boot(server("late").on("cmp-3")));
    nova.inject(Fault::new(FaultKind::Before(Arc::new(boot))).on("PUT"));
    let ran = program(&nova).run("drain cmp-3 --yes --json").await;
    assert_eq!(
        (ran.status, &ran.result("late")["outcome"], place(&nova, "late").0),
        (1, &json!("refused"), "cmp-3".into())
    );
}

#[tokio::test]
async fn a_cancel_starts_no_more_moves_and_finishes_those_under_way() {
    let nova = nova().await;
    nova.edit(|cloud| ["etcd-1", "etcd-2"].map(|name| cloud.set_status(name, "SHUTOFF")));
    let (rig, gate, cancel) = (rig(&nova).await, Gate::default(), CancellationToken::new());
    nova.inject(Fault::new(FaultKind::HoldReply(gate.clone())).on("POST /action"));
    let plan = drain(&rig, FIRST).await;
    let stop = async {
        gate.reached().await;
        cancel.cancel();
        gate.open();
    };
    let (outcomes, ()) = tokio::join!(rig.run_with(&plan, Options::default(), &cancel), stop);
    assert_eq!(endings(&outcomes), ["done", "cancelled", "done"]);
    assert_eq!(["etcd-1", "etcd-2"].map(|name| place(&nova, name).1), ["SHUTOFF"; 2]);
}

#[tokio::test]
async fn after_a_kill_the_next_run_reports_the_cold_migration_and_the_drain_finishes_it() {
    let nova = nova().await;
    nova.edit(|cloud| {
        (cloud.clock.pace = Pace::Manual, ["etcd-1", "etcd-2"].map(|name| cloud.set_status(name, "SHUTOFF")))
    });
    let (program, line) = (program(&nova), format!("drain {FIRST} --yes --json"));
    let mut child = program.start(&line);
    until(|| written(&nova).contains(&"etcd-1".into())).await;
    child.kill().await.unwrap();
    nova.edit(|cloud| (cloud.finish_releases(), cloud.clock.pace = Pace::Instant));
    assert_eq!(place(&nova, "etcd-1").1, "VERIFY_RESIZE");

    assert!(program.run("check").await.err.contains(&format!("placewatch migrate {}", id("etcd-1"))));
    let ran = program.run(&line).await;
    assert_eq!((ran.status, column(&document(&ran)["results"], "name")), (0, vec!["etcd-1", "etcd-2"]), "{}", ran.out);
    assert_eq!((servers_on(&nova, FIRST), place(&nova, "etcd-1").1), (0, "SHUTOFF".into()));
}

#[tokio::test]
async fn yes_alone_confirms_nobody_elses_migration_and_nothing_confirms_a_resize() {
    for (kind, status) in [("migration", 0), ("resize", 1)] {
        let nova = nova().await;
        nova.edit(|cloud| {
            cloud.start_migration("web-1", "cmp-3", false);
            cloud.finish_releases();
            cloud.migrations[0].kind = kind.into();
        });
        let program = program(&nova);
        assert_eq!((program.run("migrate web-1 --yes").await.status, written(&nova).len()), (1, 0));
        assert_eq!(
            (program.run("migrate web-1 --yes --anyway").await.status, written(&nova).len()),
            (status, 1 - status as usize)
        );
    }
}

#[tokio::test]
async fn under_nohup_a_drain_runs_to_the_end() {
    let nova = nova().await;
    let gate = Gate::default();
    nova.inject(Fault::new(FaultKind::HoldReply(gate.clone())).on("POST /action"));
    let program = program(&nova);
    let mut child =
        Command::from(program.shell.script("exec nohup placewatch drain cmp-2 --yes >log 2>&1")).spawn().unwrap();
    gate.reached().await;
    signal(&child, Signal::HUP);
    gate.open();
    assert_eq!((child.wait().await.unwrap().code(), servers_on(&nova, "cmp-2")), (Some(0), 0));
}

#[tokio::test]
async fn a_dead_hosts_servers_get_the_evacuation_command_which_is_never_sent() {
    let nova = nova().await;
    nova.edit(|cloud| cloud.hosts.get_mut("cmp-2").unwrap().down = true);
    let ran = program(&nova).run("drain cmp-2 --yes --anyway --json").await;
    let result = ran.result("web-1");
    assert_eq!((ran.status, &result["refusal"]["obstacle"]["kind"]), (1, &json!("host-down")));
    assert_eq!(result["effect_facts"][0]["way"]["command"], format!("openstack server evacuate {}", id("web-1")));
    assert_eq!(nova.writes().iter().map(|it| it.method.as_str()).collect_vec(), ["PUT"]);
}

#[tokio::test]
async fn on_maas_a_drain_only_tells_what_would_be_lost() {
    let maas = maas(0).await;
    let program = Program::on(&maas);
    for line in ["drain lxd-1 --dry-run", "drain lxd-1 --yes --anyway"] {
        let ran = program.run(&format!("{line} {WITH_JUJU} --json")).await;
        assert_eq!(
            column(&document(&ran)["results"], "name").into_iter().sorted().collect_vec(),
            ["rat", "sound", "wolf"]
        );
        assert_eq!(column(&ran.result("wolf")["effect_facts"], "kind"), ["untracked", "replacement"]);
    }
    assert_eq!((program.run("migrate wolf --yes --anyway").await.status, written(&maas)), (1, vec![]));
}

#[tokio::test]
async fn no_move_is_planned_between_two_cells() {
    let nova = nova().await;
    nova.edit(|cloud| cloud.hosts.get_mut("cmp-3").map(|host| (host.cell, host.number) = (1, 1)));
    let outcomes = async |name| {
        let rig = rig(&nova).await;
        rig.run(&rig.plan(Verb::Migrate, &[name]).await).await.swap_remove(0).detail
    };
    assert_eq!(outcomes("etcd-2").await, Detail::Moved { host: "cmp-2".into() });
}
