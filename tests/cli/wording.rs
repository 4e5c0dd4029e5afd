//! The sentences and pages that the commands print. No other test of this suite knows the wording.

use std::time::Duration;

use insta::assert_snapshot;
use jiff::{SignedDuration, Timestamp};
use placewatch::history::{Level, Usage, trends};
use placewatch::sim::maas::Machine;
use placewatch::sim::{Fault, FaultKind};
use placewatch::text::Theme;
use placewatch::text::page::Page;
use serde_json::json;

use crate::clouds::{Clouds, POLICY};
use crate::shell::{Ran, Shell};
use crate::snapshots::FORMAT_1;

#[track_caller]
fn says(shell: &Shell, arguments: &str, phrases: &[&str]) {
    let Ran { out, err, .. } = shell.run(arguments);
    for phrase in phrases {
        assert!(out.contains(phrase) || err.contains(phrase), "{arguments}: no '{phrase}' in:\n{out}{err}");
    }
}

#[test]
fn check_and_doctor() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let finding =
        "✖ mislabelled  witty-wolf  4x7bqp on maas, zone-label\n  Labelled zone default, but it runs on lxd-1";
    let total = "2 misplaced, 1 advisory in 6 machines.\n";
    says(&shell, "check", &[finding, "  placewatch relabel 4x7bqp\n", total, "not run on maas: wrong-place: "]);
    shell.write("known.toml", format!("{POLICY}[[ignore]]\nmatch = {{ name = 'witty-*' }}\nreason = 'ticket 12'\n"));
    says(&shell, "check --source maas --intent known.toml", &["1 misplaced, 1 ignored"]);
    says(&shell, "check --intent-complete", &["does nothing without --intent"]);
    says(&clouds.member(), "check", &["Not complete: ", "sees only project web", "hosts are hidden"]);
    says(&shell, "doctor", &["maas  MAAS\n  ✔ reach", "openstack  OpenStack\n  ✔ reach"]);
    says(&clouds.member(), "doctor", &["▲ role"]);
    says(&Shell::new().set("MAAS_API_URL", clouds.maas.url("/MAAS")), "doctor", &["✖ settings"]);
}

#[test]
fn place_and_capacity() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.write("twice.txt", "system-id=spare1\nsystem-id=spare1\n");
    let headline = "✖ WOULD BE MISPLACED  MAAS would compose a VM on lxd-1, in pool prod";
    let page = [headline, "1 Ready machine → 0 with zone=east", "lxd-2  west / dev "];
    says(&shell, "place --source maas zone=east pool=dev cores=8", &page);
    says(&shell, "place --like too-big", &["too-big asked for: ", "No valid host", "NO FIT"]);
    says(&shell, "place --plan twice.txt", &["1 of 2 machines would fail", "without line 2"]);
    says(&shell, "capacity", &["api-1: pinned to az1", "1 machine lost: witty-wolf"]);

    clouds.maas.inject(Fault::new(FaultKind::status(500)));
    let out = shell.run("place cores=1").warns("answered 500").out;
    assert!(out.starts_with("maas       ? UNKNOWN\nopenstack  ✔ FITS\n") && !out.contains("answered 500"), "{out}");
}

#[test]
fn hosts() {
    let clouds = Clouds::start();
    clouds.nova.edit(|state| {
        state.disable("cmp-1", Some("new disks")).unwrap();
        state.hosts.get_mut("cmp-2").unwrap().down = true;
    });
    assert_snapshot!("hosts", clouds.shell().run("hosts").out);
    assert_snapshot!("host", clouds.shell().run("hosts lxd-1 cmp-1").out);
}

#[test]
fn changes() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    says(&shell, "changes", &["0 changes known since ", "maas: its history starts now"]);
    let mut watch = shell.start("watch --source maas --interval 50ms");
    watch.until(&["maas", "synced", "3 machines, 2 hosts, 1 finding"]);
    clouds.maas.edit(|state| state.allocate("spare", "ops"));
    watch.until(&["maas", "status", "spare  Ready → Allocated"]);
    drop(watch);

    clouds.maas.edit(|state| state.add(Machine::metal("late").at("east", "prod")));
    clouds.nova.edit(|state| {
        state.migrate("api-2", "cmp-2").and(state.delete("too-big")).unwrap();
        state.hosts.get_mut("cmp-1").unwrap().down = true;
    });
    let lines = [
        "maas  + appeared    late  Ready, in east / prod  (between ",
        "api-2  cmp-1 → cmp-2, from az1 / general to az2 / general",
        "too-big  was ERROR, on no host",
        "! host down   cmp-1  now down (nova-compute is not reporting), with 1 VM",
        "✔ fixed       api-2  was misplaced: Pinned to zone az2.",
    ];
    says(&shell, "changes", &lines);
}

#[test]
fn trends_of_zones() {
    let sample = |hour: u64| {
        let zone =
            |name: &str, class: &str, used, capacity| (name.into(), [(class.into(), Level { used, capacity })].into());
        let zones = [
            zone("az1", "MEMORY_MB", 400_000 + 1024 * hour, 1 << 20),
            zone("az2", "VCPU", 480 + hour % 24, 1000),
            zone("az3", "VGPU", 8, 8),
            zone("east", "MACHINES", 10 + hour / 72, 200),
            zone("west", "VCPU", if hour < 200 { 100 } else { 700 }, 1000),
        ];
        (Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hour as i64), Usage::from(zones))
    };
    let history: Vec<_> = (0..=312).filter(|hour| !(100..150).contains(hour)).map(sample).collect();
    let theme = Theme::load("default", "".as_ref()).unwrap();
    let mut page = Page::printed(&theme, 100);
    page.trends(&trends(&history));
    page.trends(&trends(&history[..5])[..1]);
    assert_snapshot!(page.lines.iter().map(|line| format!("{line}\n")).collect::<String>());
}

#[test]
fn each_fault_has_its_cause() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    for (fault, cause) in [
        (FaultKind::Hang, "timed out after 1s"),
        (FaultKind::SlowBody(Duration::from_secs(600)), "timed out"),
        (FaultKind::Reset, "cut off"),
        (FaultKind::CutOff, "cut off"),
        (FaultKind::ProxyPage(502), "502 Bad Gateway with a web page"),
        (FaultKind::Throttle(1), "429 Too Many Requests"),
        (FaultKind::status(500), "500 Internal Server Error: simulated failure"),
    ] {
        let timeout = if cause.starts_with("timed out") { "timeout = '1s'" } else { "" };
        shell.write(".config/placewatch/config.toml", format!("[[maas]]\n{timeout}\n[[openstack]]\n{timeout}\n"));
        clouds.maas.inject(Fault::new(fault.clone()));
        clouds.nova.inject(Fault::new(fault));
        for source in ["maas", "openstack"] {
            says(&shell, &format!("check --source {source}"), &[cause]);
        }
        clouds.maas.heal();
        clouds.nova.heal();
    }
    clouds.maas.inject(Fault::new(FaultKind::ProxyPage(200)));
    says(&shell, "check", &["web page"]);
    says(&clouds.shell().set("OS_PASSWORD", "not-the-password"), "check", &["refused"]);
    clouds.nova.inject(Fault::new(FaultKind::field("api-1", "status", Some(json!({"is": "odd"})))));
    says(&shell, "check", &["openstack: cannot read 1 server"]);
    clouds.nova.heal();
    clouds.nova.edit(|state| state.hosts.get_mut("cmp-1").unwrap().cell_down = true);
    says(&shell, "check", &["openstack: a Nova cell is down"]);
}

#[test]
fn snapshots() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    says(&shell, "snapshot --intent-cmd 'exit 1'", &["left out of the snapshot", "the command failed"]);
    clouds.nova.inject(Fault::new(FaultKind::status(503)));
    shell.write("estate.json", shell.run("snapshot").out);
    says(&shell, "--snapshot estate.json check", &["a snapshot from", "openstack: unread in this snapshot"]);
    says(&shell, "--snapshot estate.json watch", &["a snapshot does not change"]);

    let newer = json!({"placewatch_snapshot": 2, "estates": "laid out anew"}).to_string();
    for (text, complaint) in [
        (newer.as_str(), "estate.json is in snapshot format 2"),
        (&FORMAT_1[..FORMAT_1.len() / 2], "estate.json is damaged or cut short at line"),
        (&FORMAT_1.replace("\"hosts\"", "\"hots\""), "estate.json is damaged"),
        (POLICY, "estate.json is not a placewatch snapshot"),
        (&"[".repeat(100_000), "estate.json is not a placewatch snapshot"),
        ("", "estate.json is not a placewatch snapshot"),
    ] {
        shell.write("estate.json", text);
        shell.run("--snapshot estate.json check").fails(complaint);
    }
}

#[test]
fn mistakes_on_the_command_line() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    shell.write("plan.txt", "cores=1\ncores=many\n");
    for (arguments, complaint) in [
        ("check --source mass", "no source named 'mass'; did you mean maas?"),
        ("check --theme drak", "did you mean dark?"),
        ("check --config absent.toml", "absent.toml: no such file"),
        ("check --log absent/trace.log", "the log absent/trace.log cannot be written"),
        ("check --fail-on host-dwon", "did you mean host-down?"),
        ("--json", "--json goes with a command"),
        ("--demo", "the dashboard needs a terminal"),
        ("hosts cmp1", "no host named 'cmp1'; did you mean cmp-1?"),
        ("--demo changes", "no history is kept for the demo or a snapshot"),
        ("changes --since 2999-01-01", "that is in the future"),
        ("place zone=east corse=3", "did you mean cores?\n  zone=east corse=3\n            ^^^^^^^\n"),
        ("place --source maas -- openstack server create --flavor m1.small web", "that request is for OpenStack"),
        ("place --like nobody", "no machine in maas or openstack has the id or name 'nobody'"),
        ("place --plan plan.txt", "plan.txt, line 2"),
        ("place --plan plan.txt cores=2", "only without=HOST"),
        ("capacity count=3", "takes no count"),
    ] {
        shell.run(arguments).fails(complaint);
    }
    Shell::new().run("check").fails("no cloud is set up");
    says(&shell, "man", &["Exit status"]);
}
