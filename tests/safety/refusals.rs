//! What is never written, whatever the user says.

use placewatch::actions::{MAX_BATCH, Reason, Verb};
use placewatch::config::Source;
use placewatch::sim::maas::VmHost;
use placewatch::sim::{Fault, FaultKind};

use crate::clouds::{assert_has, id, maas, metal, nova, server, strays, written};
use crate::program::Program;
use crate::rig::{Rig, endings};
use placewatch::actions::{Advice, Way};
use placewatch::config::LocalMachine;
use placewatch::live::Live;
use serde_json::json;

#[tokio::test]
async fn no_flag_releases_what_is_protected() {
    let (maas, nova) = (maas(0).await, nova().await);
    let this_machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
    maas.edit(|state| {
        state.add(metal(this_machine.split('.').next().unwrap()).with_id("id-here").deployed("admin"));
        state.add(metal("kvm-1").deployed("admin"));
        state.add_host(VmHost::new("kvm-1"));
    });
    nova.edit(|state| {
        state.boot(server("juju-0").on("cmp-2").mark("juju-is-controller", "true"));
        state.update("web-1", |server| server.task = Some("rebuilding".into()))
    });
    let cases = [
        ("lxd-1", "vm-host"),
        ("kvm-1", "vm-host"),
        ("cmp-1", "compute-host"),
        ("locked", "locked"),
        ("vault", "locked"),
        ("controller", "juju-controller"),
        ("juju-0", "juju-controller"),
        ("here", "this-machine"),
        ("broken", "broken"),
        ("ready", "nothing-to-release"),
        ("web-1", "task-under-way"),
    ];
    let ids = cases.map(|(name, _)| id(name)).join(" ");
    let ran = Program::on(&maas).and(&nova).run(&format!("release --yes --anyway --json {ids}")).await;
    for (name, reason) in cases {
        assert_eq!(ran.result(name)["outcome"], "refused", "{name}");
        assert_eq!(ran.result(name)["refusal"]["kind"], reason);
    }
    assert_eq!((ran.status, maas.writes(), nova.writes()), (1, Vec::new(), Vec::new()));
}

#[tokio::test]
async fn this_machine_is_known_by_its_id_or_address_too() {
    let maas = maas(0).await;
    let address = maas.edit(|state| state.machine("plain").unwrap().addresses[0].parse().unwrap());
    let by_id = LocalMachine { ids: vec!["ID-PLAIN".into()], ..LocalMachine::default() };
    for here in [by_id, LocalMachine { addresses: vec![address], ..LocalMachine::default() }] {
        let rig = Rig::from_machine(here, [maas.source("dc1")]).await;
        assert!(matches!(rig.refusal(Verb::Release, "plain").await, Reason::ThisMachine { .. }));
    }
}

#[tokio::test]
async fn a_controller_that_only_an_export_knows_is_refused() {
    for instance in ["id-plain", "manual:plain.maas"] {
        let machine = json!({"instance-id": instance, "controller-member-status": "has-vote"});
        let export = json!({"model": {"name": "controller"}, "machines": {"0": machine}}).to_string();
        let rig = Rig::on([maas(0).await.source("dc1")]).await.knowing(&export).await;
        assert_eq!(rig.refusal(Verb::Release, "plain").await, Reason::JujuController);
    }
}

#[tokio::test]
async fn while_a_vm_host_may_be_unread_no_maas_machine_is_released() {
    let spoil = FaultKind::rewrite(|hosts| *hosts = json!([{"id": 1, "name": [], "total": 7}]));
    for fault in [FaultKind::status(403), spoil] {
        let maas = maas(0).await;
        maas.inject(Fault::new(fault).on("pods/"));
        let ran = Program::on(&maas).run("release --yes --anyway --json lxd-1").await;
        assert_eq!((&ran.result("lxd-1")["refusal"]["kind"], maas.writes()), (&json!("vm-hosts-unread"), Vec::new()));
    }
}

#[tokio::test]
async fn a_compute_host_is_guarded_when_its_cloud_is_not_the_chosen_source() {
    let (maas, nova) = (maas(0).await, nova().await);
    let program = Program::on(&maas).and(&nova);
    // Placement's summary leaves out a host that is full.
    nova.edit(|state| {
        state.disable("cmp-1.cloud.example", Some("repair"));
        state.hosts.values_mut().take(1).for_each(|host| *host = host.clone().with("DISK_GB", 40, 1.0));
    });
    let ran = program.run("release --source maas --yes --anyway --json cmp-1 cmp-3").await;
    assert_eq!(ran.result("cmp-1")["refusal"]["kind"], "compute-host");
    assert_has(&ran.result("cmp-3")["effect_facts"], "empty-compute-host");
    assert_eq!((ran.status, written(&maas)), (1, vec!["cmp-3".into()]));
}

#[tokio::test]
async fn an_openstack_that_cannot_be_read_bars_a_release_even_when_it_is_left_out() {
    for broken in ["/identity", "os-hypervisors", "/placement"] {
        let (maas, nova) = (maas(0).await, nova().await);
        nova.inject(Fault::new(FaultKind::status(503)).on(broken));
        let program = Program::on(&maas).and(&nova);
        for options in ["", "--source maas"] {
            let ran = program.run(&format!("release --yes --anyway --json {options} id-cmp-1")).await;
            assert_eq!(ran.result("cmp-1")["refusal"]["kind"], "compute-hosts-unread");
            assert_eq!((ran.status, maas.writes()), (1, Vec::new()), "{broken}");
        }
    }
}

#[tokio::test]
async fn a_compute_host_that_gains_a_server_after_the_plan_is_refused() {
    let (maas, nova) = (maas(0).await, nova().await);
    let rig = Rig::on([maas.source("dc1"), nova.source("cloud")]).await;
    assert_eq!(
        rig.refusal(Verb::Release, "cmp-1").await,
        Reason::ComputeHost { source: "cloud".into(), servers: Some(2) }
    );
    let plan = rig.plan(Verb::Release, &["cmp-3", "plain"]).await;
    nova.edit(|state| {
        state.add_host(placewatch::sim::openstack::Host::new("plain"), "az1", &[]);
        ["cmp-3", "plain"].map(|host| state.boot(server(&format!("on-{host}")).on(host)))
    });
    assert_eq!(endings(&rig.run(&plan).await), ["refused", "refused"]);
    assert_eq!(maas.writes(), []);
}

#[tokio::test]
async fn read_only_refuses_every_write() {
    let (maas, nova) = (maas(0).await, nova().await);
    let program = Program::on(&maas).and(&nova);
    for command in ["release plain web-1", "relabel wolf"] {
        let ran = program.run(&format!("{command} --read-only --yes --anyway --json")).await;
        assert_eq!(ran.result(command.rsplit(' ').next().unwrap())["refusal"]["kind"], "read-only");
        assert_eq!(ran.status, 1);
    }
    let url = maas.url("/MAAS");
    let config = format!("[[maas]]\nname = 'dc1'\nurl = '{url}'\nkey_env = 'MAAS_API_KEY'\nread_only = true");
    program.file("config.toml", &config);
    let refusal = program.run("relabel wolf --yes --json --config config.toml").await.result("wolf")["refusal"].take();
    assert_eq!(refusal, json!({"kind": "read-only", "source": "dc1"}));

    // Even a confirmed plan cannot make a read-only client write.
    let plan = Rig::on([maas.source("dc1")]).await.plan(Verb::Relabel, &["wolf"]).await;
    let barred = Rig::on([Source { read_only: true, ..maas.source("dc1") }]).await;
    assert!(matches!(barred.run(&plan).await[0].detail, placewatch::actions::Detail::Rejected(_)));
    assert_eq!((maas.writes(), nova.writes()), Default::default());
}

#[tokio::test]
async fn a_relabel_is_only_for_an_unlocked_vm_with_the_wrong_labels() {
    let maas = maas(0).await;
    maas.edit(|state| state.lock("rat", true));
    let rig = Rig::on([maas.source("dc1")]).await;
    for (name, reason) in
        [("rat", Reason::Locked { reason: None }), ("plain", Reason::NotAMaasVm), ("sound", Reason::AlreadyLabelled)]
    {
        assert_eq!(rig.refusal(Verb::Relabel, name).await, reason);
    }
    assert_eq!(Rig::on([maas.source_as("dc1", "capi")]).await.refusal(Verb::Relabel, "wolf").await, Reason::NotAdmin);
    assert_eq!(Rig::on([nova().await.source("cloud")]).await.refusal(Verb::Relabel, "web-1").await, Reason::NotAMaasVm);
}

#[tokio::test]
async fn a_batch_past_the_limit_is_refused_unread() {
    let maas = maas(1).await;
    let rig = Rig::with_juju(&maas).await;
    maas.forget();
    let plan = rig.plan(Verb::Release, &strays(MAX_BATCH + 1)).await;
    assert_eq!((plan.items().len(), plan.refused.len(), maas.requests()), (0, MAX_BATCH + 1, Vec::new()));
}

/// The first way to fix the machine's worst finding.
fn advised(rig: &Rig, name: &str) -> Way {
    let overview = rig.0.live().overview();
    let analysis = overview.analysis(0).unwrap();
    Advice::on(analysis.finding(&crate::clouds::id(name)).unwrap(), analysis, &overview).ways.remove(0)
}

#[tokio::test]
async fn no_command_is_advised_for_this_machine_or_for_one_that_a_left_out_cloud_may_run_on() {
    let (maas, nova) = (maas(1).await, nova().await);
    let policy = "[[rule]]\nmatch = { name = \"db-0\" }\nzones = [\"east\"]";
    let from = async |hostname: &str| {
        let here = LocalMachine { hostname: hostname.into(), ..LocalMachine::default() };
        Rig::from_machine(here, [maas.source("dc1")])
            .await
            .knowing(&crate::clouds::juju_status(&maas))
            .await
            .knowing(policy)
            .await
    };
    let elsewhere = from("jump").await;
    for name in ["stray-1", "db-0"] {
        assert!(advised(&elsewhere, name).command().is_some(), "{name}");
        assert!(matches!(advised(&from(name).await, name), Way::Refused { reason: Reason::ThisMachine { .. }, .. }));
    }
    let rig = Rig(elsewhere.0.also_guarding(Live::connect(vec![Ok(nova.source("cloud"))], None)));
    assert!(matches!(advised(&rig, "db-0"), Way::Refused { reason: Reason::ComputeHostsLeftOut { .. }, .. }));
}
