//! Faults that Nova and Placement hide. Each is planted, found, and repaired with the commands that `check` prints.

use std::path::Path;

use serde_json::Value;

use crate::lab::{Lab, text};
use crate::shell::{Ran, eventually, items};

/// The lab's own clients, and `sql` for faults that no API can plant. `nova-manage` finds the copy of nova.conf that is in
/// the shell's home folder.
const TOOLS: &str = r#"set -e
PATH="$LAB_VENV/bin:$PATH"
sql() {
  python -c 'import pymysql, sys
pymysql.connect(unix_socket=sys.argv[1], database="nova_cell1", autocommit=True).query(sys.argv[2])' "$LAB_RUN/db/socket" "$1"
}
"#;
const TINY: &str = "VCPU=1,MEMORY_MB=512";

fn shell(lab: &Lab, script: &str) -> Ran {
    let run = std::env::var("LAB_RUN").unwrap();
    let venv = std::env::var_os("LAB_VENV").unwrap_or(Path::new(&run).with_file_name("venv").into());
    let mut command = lab.shell.script(&format!("{TOOLS}{script}"));
    command.env("LAB_RUN", run).env("LAB_VENV", venv).env("PATH", std::env::var_os("PATH").unwrap());
    command.output().unwrap().into()
}

/// Runs a script when the test ends, even if it fails.
struct Undo<'a>(&'a Lab, String);

impl Drop for Undo<'_> {
    fn drop(&mut self) {
        let ran = shell(self.0, &self.1);
        if !std::thread::panicking() {
            ran.exits(0);
        }
    }
}

fn findings_on(lab: &Lab, id: &str) -> Vec<Value> {
    items(&lab.run("check --json").json()["findings"]).iter().filter(|finding| finding["id"] == id).cloned().collect()
}

/// Runs the commands of the first way that has any, as they are printed.
fn repair(lab: &Lab, id: &str, rule: &str) {
    let findings = findings_on(lab, id);
    let finding = findings.iter().find(|it| it["rule"] == rule).unwrap_or_else(|| panic!("no {rule}: {findings:?}"));
    assert!(finding["kind"] == "advisory" && finding["remedy"] == "none");
    let commands = items(&finding["advice"]).iter().map(|way| items(&way["commands"])).find(|all| !all.is_empty());
    for command in commands.unwrap() {
        // Some versions of the client ask before they reset a server's state.
        shell(lab, &format!("echo y | {}", text(command))).exits(0);
    }
}

fn providers_of(lab: &Lab, id: &str) -> Vec<String> {
    lab.get("placement", &format!("/allocations/{id}"))["allocations"].as_object().unwrap().keys().cloned().collect()
}

/// The UUID, node name and service name of a host that is in service and has room, other than the one with this UUID.
fn host_other_than(lab: &Lab, uuid: &str) -> [String; 3] {
    let hosts = lab.get("compute", "/os-hypervisors/detail");
    let candidates = lab.get("placement", &format!("/allocation_candidates?resources={}", TINY.replace('=', ":")));
    let has_room = |host: &Value| candidates["provider_summaries"].get(text(&host["id"])).is_some();
    let is_usable =
        |host: &&Value| host["id"] != uuid && host["state"] == "up" && host["status"] == "enabled" && has_room(host);
    let host = items(&hosts["hypervisors"]).iter().find(is_usable).unwrap();
    [&host["id"], &host["hypervisor_hostname"], &host["service"]["host"]].map(text)
}

fn allocate(lab: &Lab, consumer: &str, providers: &[&str]) {
    let shares: String = providers.iter().map(|uuid| format!(" --allocation rp={uuid},{TINY}")).collect();
    let start = "openstack --os-placement-api-version 1.28 resource provider allocation set --project-id p --user-id u";
    shell(lab, &format!("{start}{shares} {consumer}")).exits(0);
}

#[test]
#[ignore = "needs the lab"]
fn wrong_allocations_are_found_and_repaired() {
    let lab = Lab::take();
    let id = lab.boot_small("misallocated", 1).remove(0);
    let own = providers_of(&lab, &id).remove(0);
    let [other, ..] = host_other_than(&lab, &own);

    allocate(&lab, &id, &[&own, &other]);
    repair(&lab, &id, "old-allocation");
    assert_eq!(providers_of(&lab, &id), [own.as_str()]);

    allocate(&lab, &id, &[&other]);
    repair(&lab, &id, "no-allocation");
    assert_eq!(providers_of(&lab, &id), [own.as_str()]);
    assert!(findings_on(&lab, &id).is_empty());

    let leak = "0badc0de-0000-4000-8000-000000000001";
    let _undo = Undo(&lab, format!("openstack resource provider allocation delete {leak} || true"));
    allocate(&lab, leak, &[&other]);
    repair(&lab, leak, "leaked-allocation");
    assert!(!lab.holds_resources(leak));
}

#[test]
#[ignore = "needs the lab"]
fn servers_that_linger_are_found_and_finished() {
    let lab = Lab::take();
    let [soft, deleting, resized] = lab.boot_small("lingering", 3).try_into().unwrap();
    let set = |id: &str, fields: &str| format!("sql \"UPDATE instances SET {fields} WHERE uuid = '{id}'\"\n");
    let long_ago = "updated_at = UTC_TIMESTAMP() - INTERVAL 2 DAY";
    let _undo = Undo(&lab, set(&deleting, "task_state = NULL"));

    shell(&lab, &set(&soft, "vm_state = 'soft-delete', deleted_at = UTC_TIMESTAMP()")).exits(0);
    repair(&lab, &soft, "soft-deleted");
    eventually("its room is free", || !lab.holds_resources(&soft));

    shell(&lab, &set(&deleting, &format!("task_state = 'deleting', {long_ago}"))).exits(0);
    repair(&lab, &deleting, "stuck");
    eventually("it is deleted", || lab.server(&deleting).is_none());

    shell(&lab, &format!("openstack server migrate {resized}")).exits(0);
    let has_status = |status: &str| lab.server(&resized).unwrap()["status"] == status;
    eventually("it waits to be confirmed", || has_status("VERIFY_RESIZE"));
    let migration =
        text(&lab.get("compute", &format!("/os-migrations?instance_uuid={resized}"))["migrations"][0]["uuid"]);
    assert!(lab.holds_resources(&migration) && findings_on(&lab, &migration).is_empty());
    shell(&lab, &set(&resized, long_ago)).exits(0);
    repair(&lab, &resized, "stuck");
    eventually("it is confirmed", || has_status("ACTIVE") && !lab.holds_resources(&migration));
}

#[test]
#[ignore = "needs the lab"]
fn an_unmapped_host_and_a_stale_provider_are_found_and_repaired() {
    let lab = Lab::take();
    let [uuid, node, service] = host_other_than(&lab, "");
    let set_node = |fields: &str| format!("sql \"UPDATE compute_nodes SET {fields} WHERE host = '{service}'\"\n");
    let restore = format!(
        "nova-manage cell_v2 discover_hosts\nopenstack resource provider set --name {node} {uuid}\n\
         openstack compute service set --enable {service} nova-compute"
    );
    let _undo = Undo(&lab, set_node(&format!("uuid = '{uuid}'")) + &restore);

    let unmap = format!("sql \"DELETE FROM nova_api.host_mappings WHERE host = '{service}'\"");
    shell(&lab, &(set_node("mapped = 0") + &unmap)).exits(0);
    repair(&lab, &uuid, "unmapped-host");
    assert!(findings_on(&lab, &uuid).is_empty());

    // The lab runs no periodic tasks, so this stops before nova-compute would create the new provider.
    shell(&lab, &set_node("uuid = UUID()")).exits(0);
    repair(&lab, &uuid, "stale-provider");
    assert_eq!(lab.get("placement", &format!("/resource_providers/{uuid}"))["name"], format!("{node}.old"));
    assert_eq!(lab.get("compute", &format!("/os-services?host={service}"))["services"][0]["status"], "disabled");
}
