//! `changes`, and the history that it shares with `watch`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use jiff::Timestamp;
use placewatch::live::HISTORY_BYTES;
use placewatch::sim::maas::Machine;
use placewatch::sim::{Fault, FaultKind};
use rusqlite::Connection;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::clouds::{Clouds, POLICY};
use crate::shell::{Shell, column, eventually, items};
use crate::watch::watching;

const FILE: &str = ".local/state/placewatch/history.sqlite";
const HOUR: i64 = 3_600_000_000;

fn file(shell: &Shell) -> Connection {
    Connection::open(shell.home().join(FILE)).unwrap()
}

fn count(shell: &Shell, rows: &str) -> i64 {
    let count = || file(shell).query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get(0)).unwrap_or(0);
    if shell.home().join(FILE).exists() { count() } else { 0 }
}

/// Each change's own kind, and the name that it is about.
fn listed(report: &Value) -> Vec<String> {
    let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    items(&report["changes"]).iter().map(|it| format!("{} {}", word(&it["facts"]["kind"]), word(&it["name"]))).collect()
}

fn changes(shell: &Shell, options: &str) -> Vec<String> {
    listed(&shell.run(&format!("changes --json {options}")).exits(0).json())
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

#[test]
fn what_happened_while_nothing_watched_is_dated_between_two_times_and_listed_once() {
    let clouds = Clouds::start();
    let (shell, start) = (clouds.shell(), Timestamp::now());
    assert_eq!(changes(&shell, ""), [""; 0]);
    let edited = Timestamp::now();
    clouds.maas.edit(|state| state.allocate("spare", "ops"));
    clouds.nova.edit(|state| {
        state.migrate("api-2", "cmp-2").and(state.delete("api-1")).unwrap();
        state.hosts.get_mut("cmp-1").unwrap().down = true;
    });
    let report = shell.run("changes --since 1h --json").exits(0).json();
    let expected = [
        "status spare",
        "moved api-2",
        "gone api-1",
        "host-down cmp-1",
        "finding-closed api-2",
        "finding-opened cmp-1",
    ];
    assert_eq!(listed(&report), expected);
    let (moved, kept_since) = (&report["changes"][1], time(&report["sources"][1]["kept_since"]));
    assert_eq!((&moved["facts"]["from"]["host"], &moved["facts"]["to"]["zone"]), (&json!("cmp-1"), &json!("az2")));
    assert!([start, time(&moved["after"]), kept_since, edited, time(&moved["time"])].is_sorted());

    assert_eq!(shell.run("changes --json").json()["changes"], report["changes"]);
    assert_eq!(changes(&shell, "--kind host,gone"), ["gone api-1", "host-down cmp-1"]);
    assert_eq!(changes(&shell, "--source maas"), ["status spare"]);
    assert_eq!(changes(&shell, &format!("--since {}", Timestamp::now())), [""; 0]);
    assert_eq!(shell.home().join(FILE).metadata().unwrap().permissions().mode() & 0o077, 0);
    assert_eq!((clouds.maas.writes(), clouds.nova.writes()), (vec![], vec![]));
}

#[test]
fn several_copies_keep_each_change_once_and_one_takes_over_from_another() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let mut first = watching(&shell, "", &["maas"]);
    eventually("the first copy has saved its baseline", || count(&shell, "baselines") > 0);
    let mut second = watching(&shell, "", &["maas"]);
    clouds.maas.edit(|state| state.add(Machine::metal("early")));
    second.until(&["early"]);
    eventually("it is kept", || count(&shell, "changes") > 0);
    let report = shell.run("changes --json --source maas").exits(0).json();
    assert_eq!((listed(&report), report["changes"][0].get("after")), (vec!["appeared early".into()], None));

    first.signal(Signal::KILL);
    first.status();
    clouds.maas.edit(|state| state.add(Machine::metal("late")));
    eventually("the second copy has kept it", || count(&shell, "changes") > 1);
    assert_eq!(changes(&shell, "--source maas"), ["appeared early", "appeared late"]);
}

#[test]
fn other_intent_or_another_account_makes_no_change() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.write("policy.toml", POLICY);
    for options in ["--intent policy.toml", "", "--intent policy.toml"] {
        assert_eq!(changes(&shell, options), [""; 0], "{options}");
    }
    clouds.maas.edit(|state| state.relabel("db-1", "east", "dev"));
    assert_eq!(changes(&shell, "--intent policy.toml"), ["relabelled db-1", "finding-closed db-1"]);

    let guest = Shell::with(clouds.maas.variables_as("guest"));
    let guest = guest.set("XDG_STATE_HOME", shell.home().join(".local/state").display());
    assert_eq!(listed(&guest.run("changes --json").exits(2).json()), [""; 0]);
    assert_eq!(changes(&shell, "--intent policy.toml").len(), 2);
}

#[test]
fn the_history_is_shown_while_the_cloud_is_down_and_is_not_called_complete() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    changes(&shell, "");
    clouds.maas.edit(|state| state.allocate("spare", "ops"));
    changes(&shell, "");
    clouds.maas.inject(Fault::new(FaultKind::status(503)));
    let report = shell.run("changes --json").exits(2).warns("503").json();
    assert_eq!((listed(&report), &report["complete"]), (vec!["status spare".into()], &json!(false)));
}

#[test]
fn the_history_is_bounded_in_age_and_size_and_says_where_it_starts() {
    let clouds = Clouds::start();
    let shell = Shell::with(clouds.maas.variables());
    changes(&shell, "");
    let now = Timestamp::now().as_microsecond();
    file(&shell).execute("UPDATE sources SET kept_since = 0", []).unwrap();
    // An id is the size of all changes so far.
    for (id, hours_ago, name) in [(1, 3, "too much"), (9, 31 * 24, "too old"), (HISTORY_BYTES + 5, 2, "kept")] {
        let change = json!({"id": null, "name": name, "detail": {"kind": "of-next-year"}}).to_string();
        let values = (id, now - hours_ago * HOUR, change);
        file(&shell).execute("INSERT INTO changes VALUES (?, 1, ?, NULL, ?)", values).unwrap();
    }
    let report = shell.run("changes --json --since 90d").exits(0).json();
    assert_eq!((listed(&report), count(&shell, "changes")), (vec!["unknown kept".into()], 1));
    assert_eq!(time(&report["sources"][0]["kept_since"]).as_microsecond(), now - 3 * HOUR + 1);
    assert_eq!(items(&report["notices"]).len(), 1);
}

#[test]
fn a_newer_or_damaged_file_is_named_and_left_alone_and_watching_goes_on() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    changes(&shell, "");
    file(&shell).pragma_update(None, "user_version", 77).unwrap();
    let newer = fs::read(shell.home().join(FILE)).unwrap();
    shell.run("changes").fails("history.sqlite").warns("77");
    for content in [newer, b"not a database, but long enough to be read as one".to_vec()] {
        shell.write(FILE, &content);
        shell.run("changes").fails("history.sqlite");
        watching(&shell, "", &["maas"]).says(&["history.sqlite"]);
        assert_eq!(fs::read(shell.home().join(FILE)).unwrap(), content);
    }
}

#[test]
fn steady_growth_in_the_history_gives_the_day_on_which_a_zone_is_full() {
    let clouds = Clouds::start();
    let shell = Shell::with(clouds.nova.variables());
    let trend = || shell.run("changes --json").exits(0).json()["sources"][0]["trends"][0]["resources"].take();
    let memory = items(&trend()).iter().find(|it| it["class"] == "MEMORY_MB").unwrap().clone();
    assert_eq!(memory["forecast"], json!({"kind": "too-little-history"}));
    let (used, capacity) = (memory["used"].as_i64().unwrap(), memory["capacity"].as_i64().unwrap());
    for days_ago in 1..8 {
        let zones = json!({"az1": {"MEMORY_MB": {"used": used - 100 * days_ago, "capacity": capacity}}});
        let time = Timestamp::now().as_microsecond() - days_ago * 24 * HOUR;
        file(&shell).execute("INSERT INTO usage VALUES (1, ?, ?, ?)", (time / HOUR, time, zones.to_string())).unwrap();
    }
    let memory = items(&trend()).iter().find(|it| it["class"] == "MEMORY_MB").unwrap().clone();
    assert_eq!((&memory["forecast"]["kind"], items(&memory["samples"]).len()), (&json!("growing"), 9));
    assert_eq!(memory["forecast"]["per_day"].as_f64().unwrap().round(), 100.0);
}

#[test]
fn a_snapshot_is_compared_with_another_or_with_now_and_nothing_is_kept() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.write("old.json", shell.run("snapshot").out);
    clouds.maas.edit(|state| state.remove_host("lxd-2"));
    clouds.nova.edit(|state| state.move_host("cmp-1", "az2"));
    shell.write("new.json", shell.run("snapshot").out);
    let expected = ["host-removed lxd-2", "host-moved cmp-1", "finding-closed api-2", "finding-opened api-1"];
    for options in ["old.json", "old.json new.json", "old.json --snapshot new.json"] {
        assert_eq!(changes(&shell, options), expected, "{options}");
    }
    assert_eq!(changes(&shell, "new.json new.json"), [""; 0]);
    assert_eq!(changes(&shell, "old.json new.json --source maas"), expected[..1]);
    shell.run("changes new.json old.json").fails("new.json");
    shell.run("changes absent.json").fails("absent.json");
    shell.run("changes old.json --since 1h").fails("--since");
    shell.run("changes --since soon").fails("--since");
    for source in ["--demo", "--snapshot new.json"] {
        shell.run(&format!("{source} changes")).fails("OLD NEW");
    }
    watching(&shell, "--demo", &["dc1"]);
    assert!(!shell.home().join(FILE).exists());
}

#[test]
fn snapshots_that_cannot_be_compared_in_full_say_so() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.write("policy.toml", POLICY);
    shell.write("member.json", clouds.member().run("snapshot").out);
    shell.write("policy.json", shell.run("snapshot --intent policy.toml").out);
    let report = shell.run("changes --json member.json").exits(2).json();
    assert_eq!((listed(&report).len(), items(&report["notices"]).len()), (0, 2));
    let report = shell.run("changes --json policy.json --source maas").exits(0).json();
    assert_eq!((listed(&report).len(), items(&report["notices"]).len()), (0, 1));
    assert_eq!(column(&report["sources"], "source"), ["maas"]);
}
