//! A planted secret and planted escape sequences reach no output and no file.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use placewatch::sim::maas::{Machine, VmHost};
use placewatch::sim::openstack::Server;
use placewatch::sim::{Fault, FaultKind, SECRET};
use serde_json::json;

use crate::clouds::Clouds;
use crate::shell::Shell;
use crate::watch::watching;

/// Sets the title, clears the screen in two ways, and reverses the rest of the line.
const ESCAPES: &str = "\x1b]0;owned\x07\x1b[2J\u{9b}2J\u{202e}";
const SERVER: &str = "33333333-3333-4333-8333-333333333333";

#[track_caller]
fn assert_clean(what: &str, text: &str) {
    // A script that decodes our JSON must not get them back either.
    for planted in [SECRET, "\x1b", "\x07", "\u{9b}", "\u{202e}", "\\u001b", "\\u0007"] {
        assert!(!text.contains(planted), "{planted:?} in {what}:\n{text:?}");
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// Gives all that was printed, once that and every file have been checked.
fn run_all(shell: &Shell, commands: &[&str]) -> String {
    let mut printed = String::new();
    for command in commands.iter().flat_map(|command| [format!("--json {command}"), command.to_string()]) {
        let ran = shell.run(&format!("--log trace.log {command}"));
        assert!(matches!(ran.status, Some(0..=2)), "{ran:?}");
        printed += &(ran.out + &ran.err);
        assert_clean(&command, &printed);
    }
    for file in files_under(shell.home()) {
        assert_clean(&file.display().to_string(), &fs::read_to_string(&file).unwrap());
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{file:?} is open to others");
    }
    printed
}

#[test]
fn nothing_leaks_from_a_cloud_or_an_export() {
    let clouds = Clouds::start();
    let odd = |name: &str| format!("{name}{ESCAPES}");
    clouds.maas.edit(|state| {
        state.add_host(VmHost::new(&odd("lxd")).at(&odd("zone"), &odd("pool")));
        let machine = Machine::vm(&odd("vm"), &odd("lxd")).with_id("oddvm1").composed().deployed(&odd("owner"));
        state.add(machine.tagged(&[&odd("tag")]).mark("db_password", SECRET).mark("note", ESCAPES));
    });
    clouds.nova.edit(|state| {
        state.boot(Server::new(&odd("server")).with_id(SERVER).mark("admin_pass", SECRET).mark(ESCAPES, "x"));
        state.update(SERVER, |server| server.fault = Some(odd("fault")));
    });
    let attributes = json!({"id": "oddvm1", "user_data": SECRET, "allocate_params": [{"zone": odd("asked")}]});
    let resource = json!({"mode": "managed", "type": "maas_instance", "name": odd("app"), "instances": [{"attributes": attributes}]});
    let state = json!({"version": 4, "terraform_version": "1.9.0", "resources": [resource]});
    let inputs = Shell::new();
    let state = inputs.write("terraform.tfstate", state.to_string());
    let intent = format!("--intent-cmd 'TOKEN={SECRET} cat {}'", state.display());

    let shell = clouds.shell();
    let commands = ["check", "doctor", "place cores=1", "place --like oddvm1", "relabel oddvm1 --yes --anyway"];
    let commands = commands.map(|command| format!("{intent} {command}"));
    let printed = run_all(&shell, &commands.each_ref().map(String::as_str));
    assert!(printed.contains("asked\u{fffd}"), "{printed}");
    let printed =
        run_all(&shell, &["snapshot", &format!("place --like {SERVER}"), &format!("release {SERVER} -y --anyway")]);
    assert!(printed.contains("(hidden)") && printed.contains("fault\u{fffd}"), "{printed}");
    assert!(shell.read(".local/state/placewatch/audit.jsonl").contains(SERVER));
    assert!(shell.read("trace.log").contains("/servers/detail"));

    let mut watch = watching(&shell, "", &["maas"]);
    clouds.maas.edit(|state| state.release("oddvm1"));
    watch.until(&["oddvm1"]);
    assert_clean("watch", &watch.seen.join("\n"));
    drop(watch);

    for command in ["hosts", "hosts cmp-1", "metrics", "changes"] {
        let ran = shell.run(&format!("{intent} {command}"));
        assert_clean(command, &(ran.out + &ran.err));
    }
    // The file is binary, so any single byte may be in it.
    let history = fs::read(shell.home().join(".local/state/placewatch/history.sqlite")).unwrap();
    let history = String::from_utf8_lossy(&history);
    assert!(history.contains("lxd\u{fffd}") && !history.contains(SECRET) && !history.contains("\x1b[2J"));
}

#[test]
fn nothing_leaks_from_an_error() {
    let clouds = Clouds::start();
    let commands = ["check", "doctor", "place cores=1", "snapshot"];
    // MAAS answers a wrong secret with the right one.
    let key = clouds.maas.variables().pop().unwrap().1;
    let wrong = format!("{}:wrong", key.rsplit_once(':').unwrap().0);
    let refused = clouds.shell().set("MAAS_API_KEY", wrong).set("OS_PASSWORD", format!("{SECRET}?"));
    run_all(&refused, &commands);
    assert!(clouds.nova.edit(|state| state.failed_logins) > 0);

    let mut proxy = clouds.maas.url("/");
    proxy.set_username("me").and(proxy.set_password(Some(SECRET))).unwrap();
    clouds.maas.inject(Fault::new(FaultKind::Reset).times(100));
    assert!(run_all(&clouds.shell().set("HTTP_PROXY", proxy), &["check"]).contains("\"complete\": false"));
    clouds.maas.heal();

    let echo = Fault::new(FaultKind::Status(500, format!("cannot use {SECRET}{ESCAPES}")));
    clouds.maas.inject(echo.clone());
    clouds.nova.inject(echo);
    assert!(run_all(&clouds.shell(), &commands).contains("cannot use"));
}

#[test]
fn nothing_leaks_from_what_the_user_gives() {
    let inputs = Shell::new();
    let file = |name, text: String| inputs.write(name, text).display().to_string();
    let config = file("config.toml", format!("[[maas]]\nkey = \"{SECRET}\"\n"));
    let clouds = file("clouds.yaml", format!("clouds:\n  prod:\n    auth: {{password: {SECRET}\n    : ["));
    let export = file("state.json", format!("{{\"version\": 4, \"password\": \"{SECRET}\" \"{ESCAPES}"));
    let commands = [
        format!("check --config {config}"),
        "check --os-cloud prod".into(),
        format!("--demo check --intent {export}"),
        format!("check --snapshot {export}"),
        format!("check --snapshot '{ESCAPES}'"),
        format!("place 'zone{ESCAPES}=east'"),
        format!("place -- openstack --os-password {SECRET} server create --flavor f --min many web"),
    ];
    let shell = Shell::new().set("OS_CLIENT_CONFIG_FILE", clouds);
    let printed = run_all(&shell, &commands.each_ref().map(String::as_str));
    assert!(["config.toml", "clouds.yaml", "state.json"].iter().all(|name| printed.contains(name)), "{printed}");
}
