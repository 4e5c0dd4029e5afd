//! The command line, the environment, pipes, and the commands that contact no cloud.

use std::fs::{self, File};

use crate::clouds::{Clouds, POLICY};
use crate::shell::{Ran, Shell, column};

#[test]
fn with_nothing_set_it_says_how_to_connect() {
    for command in ["", "check", "place cores=2", "watch", "snapshot", "doctor", "--json check"] {
        Shell::new().run(command).fails("MAAS_API_URL").warns("OS_CLOUD").warns("placewatch --demo");
    }
}

#[test]
fn options_go_before_or_after_the_command() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    let report = shell.run("--json --source maas check").exits(1).json();
    assert_eq!(column(&report["findings"], "source"), ["maas"]);
    assert_eq!(shell.run("check --source maas --json").json(), report);
    assert_eq!(shell.run("--source=maas check --json").json(), report);
}

#[test]
fn repeated_options_add_up_across_the_command() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    // A value that is spelt like a command is still a value.
    shell.write("watch", POLICY);
    shell.write("known.toml", "[[ignore]]\nmatch = { name = 'witty-*' }\nreason = 'known'\n");
    let report = shell.run("--source maas --intent watch check --json --source openstack --intent known.toml").json();
    assert_eq!(column(&report["findings"], "name"), ["db-1", "api-2", "too-big"]);
}

#[test]
fn wrong_options_are_named() {
    let clouds = Clouds::start();
    for (arguments, complaint) in [
        ("chek", "check"),
        ("check --source mass", "mass"),
        ("--demo check --source maas", "maas"),
        ("--demo check --snapshot estate.json", "--snapshot"),
        ("watch --interval soon", "--interval"),
        ("check --theme drak", "drak"),
        ("check --config absent.toml", "absent.toml"),
        ("check --nova-conf absent.conf", "absent.conf"),
        ("check --log absent/trace.log", "absent/trace.log"),
        ("--json", "--json"),
        ("--demo", "placewatch check"),
    ] {
        clouds.shell().run(arguments).fails(complaint);
    }
    assert_eq!(clouds.maas.requests(), []);
}

#[test]
fn the_demo_touches_no_real_cloud_and_leaves_no_file() {
    let clouds = Clouds::start();
    let shell = clouds.shell().set("HTTP_PROXY", clouds.maas.url("/"));
    let report = shell.run("--demo check --json").exits(1).json();
    assert!(["misplaced", "stray", "advisory"].iter().all(|kind| column(&report["findings"], "kind").contains(kind)));
    assert_eq!((clouds.maas.requests(), clouds.nova.requests()), (vec![], vec![]));
    assert_eq!(fs::read_dir(shell.home()).unwrap().count(), 0);
}

#[test]
fn the_config_file_is_found_by_xdg_and_names_several_sources() {
    let (one, other) = (Clouds::start(), Clouds::without_findings());
    let block = |name, clouds: &Clouds| {
        format!("[[maas]]\nname = '{name}'\nurl = '{}'\nkey_env = 'MAAS_API_KEY'\n", clouds.maas.url("/MAAS"))
    };
    let shell = one.shell();
    let folder = shell.home().join("settings");
    shell.write("settings/placewatch/config.toml", block("dc1", &one) + &block("dc2", &other));
    let ran = shell.set("XDG_CONFIG_HOME", folder.display()).run("check --json").exits(1);
    assert_eq!((column(&ran.json()["findings"], "source"), other.maas.requests().is_empty()), (vec!["dc1"], false));
}

/// A second simulated MAAS plays the proxy, so the answer shows which of the two was asked.
#[test]
fn proxy_variables_are_followed_unless_no_proxy_names_the_host() {
    let (direct, proxy) = (Clouds::start(), Clouds::without_findings());
    let shell = |variable| Shell::with(direct.maas.variables()).set(variable, proxy.maas.url("/"));
    for variable in ["HTTP_PROXY", "http_proxy", "ALL_PROXY"] {
        shell(variable).run("check").exits(0);
    }
    assert_eq!(direct.maas.requests(), []);

    proxy.maas.forget();
    shell("HTTP_PROXY").set("NO_PROXY", "example.com,127.0.0.1").run("check").exits(1);
    shell("http_proxy").set("no_proxy", "127.0.0.0/8").run("check").exits(1);
    shell("HTTPS_PROXY").run("check").exits(1);
    let configured = shell("HTTP_PROXY");
    configured.write(".config/placewatch/config.toml", "[[maas]]\nproxy = 'none'\n");
    configured.run("check").exits(1);
    assert_eq!(proxy.maas.requests(), []);
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_status() {
    let clouds = Clouds::start();
    let shell = clouds.shell();
    for (arguments, status) in
        [("check", 1), ("check --json", 1), ("place cores=1", 0), ("snapshot", 0), ("watch", 0), ("completions zsh", 0)]
    {
        let (_, writer) = std::io::pipe().unwrap();
        let ran = Ran::from(shell.command(arguments).stdout(writer).output().unwrap());
        assert_eq!(ran.exits(status).err, "", "{arguments}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let clouds = Clouds::without_findings();
    for arguments in ["check", "snapshot", "watch"] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        Ran::from(clouds.shell().command(arguments).stdout(full).output().unwrap()).fails("os error 28");
    }
}

#[test]
fn it_prints_its_own_completions_manual_and_config() {
    let shell = Shell::new();
    for name in ["bash", "zsh", "fish"] {
        shell.run(&format!("completions {name}")).exits(0).prints("relabel").prints("intent-cmd");
    }
    let page = shell.run("man").exits(0).prints(".TH placewatch 1").prints(".SS release").prints("dry\\-run");
    assert!(!page.prints("intent\\-cmd").out.contains(".SS sim"));
    shell.run("--version").exits(0).prints(env!("CARGO_PKG_VERSION"));

    shell.write("sample.toml", shell.run("sample-config").exits(0).prints("[[openstack]]").out);
    shell.run("check --config sample.toml").fails("MAAS_API_URL");
}
