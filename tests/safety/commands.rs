//! `release` and `relabel`, as a script runs them.

use std::fs::File;
use std::time::{Duration, SystemTime};

use placewatch::sim::{Fault, FaultKind, Gate};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::AsyncWriteExt;

use crate::clouds::{asked, assert_has, maas, nova, server, strays, written};
use crate::program::{Program, Ran, WITH_JUJU};
use serde_json::json;

#[tokio::test]
async fn yes_stands_only_for_a_remedy() {
    let (maas, nova) = (maas(1).await, nova().await);
    let program = Program::on(&maas).and(&nova);
    let ran = program.run(&format!("release --yes --json {WITH_JUJU} stray-1 wolf db-0 plain etcd-1")).await;
    assert_eq!(ran.result("stray-1")["outcome"], "done");
    for (name, remedy) in [("wolf", Some("relabel")), ("etcd-1", Some("migrate")), ("db-0", None), ("plain", None)] {
        assert_eq!(ran.result(name)["refusal"], json!({"kind": "needs-anyway", "verb": "release", "remedy": remedy}));
    }
    assert_eq!((ran.status, written(&maas), written(&nova)), (1, strays(1), Vec::new()));

    maas.forget();
    let ran = program.run("release --yes --anyway --json wolf plain etcd-1").await;
    assert_eq!(
        ["wolf", "plain", "etcd-1"].map(|name| ran.result(name)["detail"].clone()),
        ["deleted", "Ready", "deleted"]
    );
    assert_eq!(
        (ran.status, written(&maas), written(&nova)),
        (0, vec!["plain".into(), "wolf".into()], vec!["etcd-1".into()])
    );
}

#[tokio::test]
async fn a_policy_makes_release_the_remedy_unless_the_machine_is_ignored() {
    let maas = maas(0).await;
    let program = Program::on(&maas);
    let rule = "[[rule]]\nname = 'east'\nmatch = { name = 'cmp-*' }\nzones = ['east']\n";
    program.file("policy.toml", &format!("{rule}[[ignore]]\nmatch = {{ name = 'cmp-1' }}\nreason = 'moving'"));
    assert_eq!(program.run("release --yes --intent policy.toml cmp-1 cmp-3").await.status, 1);
    assert_eq!(written(&maas), ["cmp-3"]);
}

#[tokio::test]
async fn an_export_that_is_older_than_the_machine_or_not_vouched_for_proves_no_stray() {
    let maas = maas(1).await;
    let program = Program::on(&maas);
    assert_eq!(program.run("release --yes --intent status.json stray-1").await.status, 1);
    let command = format!("release --yes {WITH_JUJU} stray-1");
    let export = File::open(program.shell.home().join("status.json")).unwrap();
    export.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    assert_eq!(program.run(&command).await.status, 1);

    // A copy has a new file time, but the times inside give its age away.
    let this_year = jiff::Timestamp::now().strftime(" %Y ").to_string();
    program.file("status.json", &crate::clouds::juju_status(&maas).replace(&this_year, " 2020 "));
    assert_eq!((program.run(&command).await.status, maas.writes()), (1, Vec::new()));
}

#[tokio::test]
async fn a_dry_run_shows_the_plan_and_leaves_no_trace() {
    let maas = maas(0).await;
    let program = Program::on(&maas);
    let ran = program.run("release --dry-run --yes --anyway --erase secure wolf").await;
    assert_has(&ran.out, "id-wolf");
    let json = program.run("relabel --dry-run --json wolf.maas").await;
    assert_eq!(json.result("wolf")["outcome"], "planned");
    assert_eq!([ran.status, json.status, program.run("release --dry-run locked").await.status], [0, 0, 1]);
    assert!(maas.writes().is_empty() && !program.audit_path().exists());
}

#[tokio::test]
async fn without_a_terminal_an_answer_on_standard_input_confirms_nothing() {
    let maas = maas(0).await;
    let program = Program::on(&maas);
    for (command, answer) in [("relabel wolf", "y\n"), ("release plain --anyway", "plain\n")] {
        let mut child = program.start(command);
        child.stdin.take().unwrap().write_all(answer.as_bytes()).await.unwrap();
        let ran = Ran::of(child).await;

        assert_eq!((ran.status, maas.writes()), (1, Vec::new()));
    }
}

#[tokio::test]
async fn an_ambiguous_or_unknown_name_stops_the_whole_command() {
    let (maas, nova) = (maas(0).await, nova().await);
    nova.edit(|state| {
        state.boot(server("web-1").with_id("id-twin").on("cmp-2"));
        state.boot(server("plain").with_id("id-also").on("cmp-2"))
    });
    let program = Program::on(&maas).and(&nova);
    for (word, told) in
        [("web-1", ["id-web-1", "id-twin"]), ("plain", ["id-plain", "id-also"]), ("web", ["maas", "'web'"])]
    {
        let ran = program.run(&format!("release --yes --anyway web-2 {word}")).await;
        told.iter().for_each(|words| assert_has(&ran.err, words));
        assert_eq!((ran.status, maas.writes(), nova.writes()), (2, Vec::new(), Vec::new()));
    }
    maas.inject(Fault::new(FaultKind::status(503)));
    assert_eq!((program.run("release --yes --anyway plain").await.status, nova.writes()), (2, Vec::new()));
    assert_eq!(program.run("release --yes --anyway id-twin").await.status, 0);
    assert_eq!(written(&nova), ["twin"]);
}

#[tokio::test]
async fn relabel_takes_a_batch_and_by_settles_a_host_in_two_places() {
    let maas = maas(0).await;
    maas.edit(|state| state.relabel("lxd-1", "west", "prod"));
    let program = Program::on(&maas);
    let ran = program.run("relabel --yes wolf rat").await;
    assert_has(&ran.out, "--by");
    assert_eq!((ran.status, maas.writes()), (1, Vec::new()));
    let ran = program.run("relabel --yes --by machine wolf rat plain").await;
    assert_eq!((ran.status, ran.out.lines().last()), (1, Some("2 done, 1 refused")));
    assert_eq!(written(&maas), ["rat", "wolf"]);
    assert!(maas.writes().iter().all(|write| write.param("zone") == Some("west")));
}

#[tokio::test]
async fn the_clouds_refusal_is_status_1_and_an_error_is_2() {
    let maas = maas(0).await;
    let program = Program::on(&maas);
    for (request, reply, status) in [("set_zone", 409, 1), ("set_zone", 401, 2), ("GET machines/id-wolf", 500, 2)] {
        maas.inject(Fault::new(FaultKind::status(reply)).on(request).times(1));
        assert_eq!(program.run("relabel --yes wolf").await.status, status, "{request} {reply}");
    }
    assert_eq!(written(&maas), ["wolf", "wolf"]);
}

#[tokio::test]
async fn one_release_reads_the_hosts_once_and_no_list_of_everything() {
    let (maas, nova) = (maas(1).await, nova().await);
    let program = Program::on(&maas).and(&nova);
    assert_eq!(program.run(&format!("release --yes --anyway {WITH_JUJU} stray-1 web-1")).await.status, 0);
    assert_eq!(["pods/ ", "tags/", "virtual-machines/"].map(|list| asked(&maas, list)), [1, 0, 1]);
    let lists = maas.requests().into_iter().filter(|request| request.path.ends_with("/machines/"));
    assert!(lists.into_iter().all(|list| list.param("id").or(list.param("hostname")).is_some()));
    assert_eq!(["os-hypervisors", "inventories"].map(|list| asked(&nova, list)), [1, 0]);
    assert_eq!(asked(&nova, "servers/detail"), asked(&nova, "name=^") + asked(&nova, "limit=1 "));
}

#[tokio::test]
async fn the_plan_for_a_vm_that_only_wants_a_relabel_reads_no_list_of_everything() {
    let maas = maas(1).await;
    let ran = Program::on(&maas).run("release --dry-run --json wolf").await;
    assert_eq!(ran.result("wolf")["finding"]["remedy"], "relabel");
    let lists = maas.requests().into_iter().filter(|request| request.path.ends_with("/machines/"));
    assert!(lists.into_iter().all(|list| list.param("id").or(list.param("hostname")).is_some()));
}

#[tokio::test]
async fn an_interrupt_cancels_what_has_not_been_sent() {
    let maas = maas(1).await;
    let (program, last_read) = (Program::on(&maas), Gate::default());
    maas.inject(Fault::new(FaultKind::HoldReply(last_read.clone())).on("machines/id-stray-1/"));
    let child = program.start(&format!("release --yes --json {WITH_JUJU} stray-1"));
    last_read.reached().await;
    kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), Signal::INT).unwrap();
    let ran = Ran::of(child).await;
    assert_eq!(ran.result("stray-1")["outcome"], "cancelled");
    assert_eq!((ran.status, maas.writes()), (1, Vec::new()));
}

#[tokio::test]
async fn a_script_that_found_no_machine_has_nothing_to_do() {
    let maas = maas(0).await;
    let program = Program::on(&maas);
    let ran = program.run("release --yes --json").await;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&ran.out).unwrap()["results"], json!([]));
    assert_eq!((ran.status, program.run("release").await.status, maas.requests()), (0, 2, Vec::new()));
}
