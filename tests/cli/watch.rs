//! `watch`, on healthy clouds.

use placewatch::sim::maas::{Machine, Status};
use placewatch::sim::{Fault, FaultKind, Gate};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::clouds::{API_2, Clouds, POLICY};
use crate::shell::{Ran, Running, Shell, eventually};

/// Watches with `--json`, from the moment that each of these sources is synced.
pub fn watching(shell: &Shell, options: &str, sources: &[&str]) -> Running {
    let chosen: String = sources.iter().map(|source| format!(" --source {source}")).collect();
    let mut watch = shell.start(&format!("watch --json --interval 50ms {options}{chosen}"));
    for source in sources {
        watch.says(&["\"synced\"", &format!("\"{source}\"")]);
    }
    watch
}

#[test]
fn each_change_is_a_line_of_json_after_the_first_full_read() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let mut watch = watching(&shell, "", &["maas", "openstack"]);
    assert_eq!(watch.seen.len(), 2);

    clouds.maas.edit(|state| state.allocate("spare", "ops"));
    let line: Value = serde_json::from_str(&watch.until(&["\"status\""])).unwrap();
    assert!(line["time"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    let fields = ["source", "change", "id", "name", "facts"].map(|key| line[key].clone());
    assert_eq!(
        json!(fields),
        json!(["maas", "status", "spare1", "spare", {"kind": "status", "from": "Ready", "to": "Allocated"}])
    );
    assert!(line["detail"].is_string());

    clouds.maas.edit(|state| state.set_status("spare", Status::FAILED_DEPLOYMENT));
    watch.until(&["\"failed\"", "spare1"]);
    clouds.maas.edit(|state| state.add(Machine::vm("late-lynx", "lxd-1").composed().deployed("ops")));
    watch.until(&["\"appeared\"", "late-lynx"]);
    watch.until(&["\"finding-opened\"", "late-lynx", "\"kind\":\"misplaced\""]);
    clouds.nova.edit(|state| state.migrate("api-2", "cmp-2"));
    watch.until(&["\"moved\"", API_2]);
    watch.until(&["\"finding-closed\"", API_2]);
    clouds.nova.edit(|state| state.delete("api-2"));
    watch.until(&["\"gone\"", API_2]);

    watch.signal(Signal::INT);
    assert_eq!(watch.status(), Some(0));
    assert!(watch.seen.iter().all(|line| serde_json::from_str::<Value>(line).is_ok()), "{:?}", watch.seen);
    assert_eq!((clouds.maas.writes(), clouds.nova.writes()), (vec![], vec![]));
}

#[test]
fn under_nohup_it_outlives_the_terminal() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let mut watch = Running::of(shell.script("trap '' HUP; exec placewatch watch --source maas --interval 50ms"));
    watch.until(&["maas", "synced"]);
    watch.signal(Signal::HUP);
    clouds.maas.edit(|state| state.allocate("spare", "ops"));
    watch.until(&["maas", "status", "spare", "Allocated"]);
    watch.signal(Signal::TERM);
    assert_eq!(watch.status(), Some(0));
}

#[test]
fn it_ends_with_its_reader_though_nothing_changes() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let mut pipeline = Running::of(shell.script("placewatch watch --source maas | head -n 1"));
    assert_eq!(pipeline.status(), Some(0));
    pipeline.says(&["synced"]);
}

#[test]
fn a_changed_intent_file_is_read_again_and_a_broken_one_keeps_the_last() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.run("watch --intent policy.toml").fails("policy.toml");
    shell.write("policy.toml", POLICY.replace("dev", "prod"));
    let mut watch = watching(&shell, "--intent policy.toml", &["maas"]);

    shell.write("policy.toml", POLICY);
    watch.until(&["\"finding-opened\"", "db-1"]);
    shell.write("policy.toml", "[[rule]]\nname = \n");
    watch.until(&["policy.toml"]);
    assert!(!watch.seen.iter().any(|line| line.contains("finding-closed")));
    shell.write("policy.toml", POLICY.replace("dev", "prod"));
    watch.until(&["\"finding-closed\"", "db-1"]);
}

#[test]
fn an_intent_command_that_fails_is_told_and_run_again() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    watching(&shell, "--intent-cmd 'cat policy.toml'", &["maas"]).says(&["policy.toml"]);

    shell.write("timer.toml", "[[intent]]\ncommand = 'cat policy.toml'\nevery = '50ms'\n");
    let mut watch = watching(&shell, "--config timer.toml", &["maas"]);
    watch.says(&["policy.toml"]);
    shell.write("policy.toml", POLICY);
    watch.until(&["\"finding-opened\"", "db-1"]);
}

#[test]
fn a_slow_maas_gets_one_poll_at_a_time_and_holds_up_no_other_source() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let mut watch = watching(&shell, "", &["maas", "openstack"]);
    let polls =
        |requests: Vec<_>, word| requests.iter().map(ToString::to_string).filter(|line| line.contains(word)).count();
    let gate = Gate::default();
    clouds.maas.inject(Fault::new(FaultKind::HoldRequest(gate.clone())).on("events"));
    eventually("a poll is held", || gate.is_reached());

    // The other cloud's polls are the clock.
    clouds.maas.forget();
    clouds.nova.forget();
    eventually("ten intervals have passed", || polls(clouds.nova.requests(), "changes-since") >= 10);
    assert_eq!(polls(clouds.maas.requests(), "events"), 0);

    clouds.maas.edit(|state| state.allocate("spare", "ops"));
    gate.open();
    watch.until(&["\"status\"", "spare1"]);
}

#[test]
fn a_reader_that_has_stalled_holds_up_neither_the_command_nor_a_signal() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let (_unread, writer) = std::io::pipe().unwrap();
    let mut command = shell.command("watch --json --source maas --interval 50ms --exec 'cat >> told'");
    let mut watch = command.stdout(writer).stderr(std::process::Stdio::piped()).spawn().unwrap();
    let told = || std::fs::read_to_string(shell.home().join("told")).unwrap_or_default().lines().count();
    eventually("it is synced", || told() == 1);
    // Together these are more than a pipe holds.
    for number in 0..20 {
        clouds.maas.edit(|state| state.add(Machine::metal(&format!("{number}{}", "x".repeat(10_000)))));
    }
    eventually("the command has had all", || told() == 21);
    kill_process(Pid::from_child(&watch), Signal::TERM).unwrap();
    eventually("it ends", || watch.try_wait().unwrap().is_some());
    assert_ne!(Ran::from(watch.wait_with_output().unwrap()).exits(0).err, "", "what was not printed is counted");
}
