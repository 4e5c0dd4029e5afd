//! The audit log, as the real binary writes it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use itertools::Itertools;
use placewatch::sim::{Fault, FaultKind, Gate, SECRET};
use serde_json::Value;

use crate::clouds::{assert_has, maas, strays, written};
use crate::program::{Program, Ran, WITH_JUJU};

fn lines(program: &Program) -> Vec<Value> {
    let text = fs::read_to_string(program.audit_path()).unwrap();
    assert!(!text.contains(SECRET));
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_default()).collect()
}

fn outcomes(program: &Program) -> String {
    lines(program).iter().map(|line| line["outcome"].as_str().unwrap_or("torn")).join(" ")
}

fn with_folder(program: Program) -> Program {
    fs::create_dir_all(program.audit_path().parent().unwrap()).unwrap();
    program
}

fn release(names: &[String]) -> String {
    format!("release --yes --json {WITH_JUJU} {}", names.join(" "))
}

#[tokio::test]
async fn a_private_line_is_on_disk_before_the_write_and_another_follows() {
    let maas = maas(1).await;
    let (program, write) = (Program::on(&maas), Gate::default());
    maas.inject(Fault::new(FaultKind::HoldRequest(write.clone())).on("op=release"));
    let child = program.start(&release(&strays(1)));
    write.reached().await;
    assert_eq!(outcomes(&program), "pending");
    program.run("release --dry-run plain").await;
    assert_eq!(outcomes(&program), "pending", "a write under way was taken for an interrupted one");
    write.open();
    assert_eq!((Ran::of(child).await.status, outcomes(&program)), (0, "pending sent".into()));

    let [before, after] = lines(&program).try_into().unwrap();
    let fields = "/local_user /cloud_user /source /action /machine/id /machine/status /machine/owner /finding/kind";
    let said = fields.split(' ').map(|field| before.pointer(field).unwrap().as_str().unwrap()).join(" ");
    assert_eq!(said, "carol admin maas release id-stray-1 Deployed juju stray");
    assert!(before["format"] == 1 && before["attempt"] == after["attempt"]);
    assert!(before["time"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    assert_eq!(fs::metadata(program.audit_path()).unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn two_copies_at_once_keep_every_line_whole() {
    let (maas, names) = (maas(16).await, strays(16));
    let program = Program::on(&maas);
    for child in [program.start(&release(&names[..8])), program.start(&release(&names[8..]))] {
        assert_eq!(Ran::of(child).await.status, 0);
    }
    let attempts = lines(&program).into_iter().into_group_map_by(|line| line["attempt"].to_string());
    assert_eq!(attempts.len(), 16);
    assert!(attempts.values().all(|lines| lines.iter().map(|line| &line["outcome"]).eq(&["pending", "sent"])));
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn with_a_full_disk_nothing_is_sent() {
    let maas = maas(2).await;
    let program = with_folder(Program::on(&maas));
    symlink("/dev/full", program.audit_path()).unwrap();
    let ran = program.run(&release(&strays(2))).await;
    assert_has(&ran.result("stray-2")["detail"], "No space left");
    assert_eq!((ran.status, maas.writes()), (2, Vec::new()));
}

#[tokio::test]
async fn a_log_that_fails_after_a_write_is_told_and_stops_the_rest() {
    let maas = maas(4).await;
    let program = Program::on(&maas);
    let path = program.audit_path();
    let spoil = FaultKind::before(move || fs::remove_file(&path).and_then(|()| symlink("/", &path)).unwrap());
    maas.inject(Fault::new(spoil).on("op=release stray-1").times(1));
    let ran = program.run(&release(&strays(1))).await;
    assert_has(&ran.result("stray-1")["detail"], &program.audit_path().display().to_string());
    assert_eq!((program.run(&release(&strays(4)[1..])).await.status, written(&maas)), (2, strays(1)));
}

#[tokio::test]
async fn writes_cut_short_by_a_kill_are_reported_once_at_the_next_start() {
    let maas = maas(6).await;
    let (program, gates) = (Program::on(&maas), <[Gate; 3]>::default());
    for (gate, name) in gates.iter().zip(["stray-2", "stray-3", "stray-4"]) {
        maas.inject(Fault::new(FaultKind::HoldReply(gate.clone())).on("op=release").on(name));
    }
    let mut child = program.start(&release(&strays(6)));
    futures_util::future::join_all(gates.iter().map(Gate::reached)).await;
    child.kill().await.unwrap();
    let reported = |ran: Ran| strays(6).into_iter().filter(|name| ran.err.contains(name)).join(" ");
    assert_eq!(reported(program.run("check").await), "stray-2 stray-3 stray-4");
    assert_eq!(reported(program.run("check").await), "");
    assert_eq!(written(&maas), strays(4));
}

#[tokio::test]
async fn a_torn_line_swallows_nothing_and_an_open_mode_is_closed() {
    let program = with_folder(Program::on(&maas(0).await));
    fs::write(program.audit_path(), r#"{"format":1,"time":"20"#).unwrap();
    fs::set_permissions(program.audit_path(), Permissions::from_mode(0o644)).unwrap();
    assert_eq!(program.run("relabel --yes wolf").await.status, 0);
    assert_eq!(outcomes(&program), "torn pending sent");
    assert_eq!(fs::metadata(program.audit_path()).unwrap().permissions().mode() & 0o777, 0o600);
}
