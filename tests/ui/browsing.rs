use insta::assert_snapshot;
use itertools::Itertools;
use placewatch::findings::Rule;
use placewatch::live::{Live, Snapshot};
use placewatch::sim::maas::{Machine, VmHost};
use placewatch::sim::{MaasState, Sim};
use placewatch::ui::{Message, TerminalRequest};

use crate::screen::{Screen, small_maas};

fn order<const N: usize>(screen: &mut Screen, names: [&'static str; N]) -> [&'static str; N] {
    let (text, mut names) = (screen.text(), names);
    names.sort_by_key(|name| text.find(&format!("{name} ")).unwrap());
    names
}

#[tokio::test]
async fn the_cursor_stays_on_its_machine_while_others_come_and_go() {
    let sim = small_maas().await;
    let mut screen = Screen::on(sim.source("dc1")).await;
    assert!(screen.keys("3jj").cursor_line().contains("node-10"));
    sim.edit(|world| {
        world.add(Machine::vm("aardvark", "lxd-1").composed().deployed("capi"));
        world.add(Machine::vm("node-1", "lxd-1").at("east", "prod"));
        world.remove("node-2");
    });
    screen.polls_until(|screen| screen.counts() == [5]).await;
    assert!(screen.cursor_line().contains("node-10"));
}

#[tokio::test]
async fn machines_sort_by_finding_then_by_name_with_numbers_in_order() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    let names = ["spare", "node-10", "node-2", "wolf"];
    assert_eq!(order(screen.keys("3"), names), ["wolf", "node-2", "node-10", "spare"]);
    assert_eq!(order(screen.keys("s"), names), ["node-2", "node-10", "spare", "wolf"]);
    assert_eq!(order(screen.keys("S"), names), ["wolf", "spare", "node-10", "node-2"]);
}

#[tokio::test]
async fn the_filter_takes_words_exact_keys_prefixes_and_negation() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    for (filter, count) in [
        ("NODE", 2),
        ("name=node-1", 0),
        ("name=node-1*", 1),
        // A VM is where its host is, whatever its label says.
        ("zone=east", 3),
        ("zone=default", 0),
        ("zone=east ^owner=juju", 1),
        ("finding=misplaced remedy=relabel", 1),
        ("status", 0),
    ] {
        screen.keys("3/").keys(filter).counts_are(&[count, 4]).keys("\x1b").counts_are(&[4]);
    }
    assert_snapshot!(screen.keys("/zome=east").bottom_line(), @"/ zome=east                          no field named 'zome'; did you mean zone?");
}

#[tokio::test]
async fn a_filter_points_to_the_source_that_has_the_machine() {
    let (mut screen, _demo) = Screen::demo().await;
    assert_snapshot!("elsewhere", screen.keys("/etcd-1\n").panels());
    screen.keys("\t");
    assert!(screen.cursor_line().contains("etcd-1"));
}

#[tokio::test]
async fn n_visits_every_machine_with_a_finding_in_every_source() {
    let (mut screen, _demo) = Screen::demo().await;
    let visits: Vec<_> = (0..14).map(|_| screen.keys("n").cursor_line()).collect();
    for name in [
        "witty-wolf",
        "hardy-rat",
        "nimble-crab",
        "pretty-ibex",
        "dusty-mole",
        "node-34",
        "api-2",
        "etcd-1",
        "etcd-3",
        "train-4",
        "cmp-b3",
        "wiki-1",
        "cmp-c3",
    ] {
        assert!(visits[..13].iter().any(|line| line.split_whitespace().nth(2) == Some(name)), "{name} in {visits:#?}");
    }
    assert_eq!(visits[13], visits[0]);
    assert_eq!(screen.keys("N").cursor_line(), visits[12]);
}

#[tokio::test]
async fn enter_goes_from_the_grid_to_a_host_to_a_machine() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    assert!(screen.keys("\n").shows("node-10").cursor_line().contains("lxd-1"));
    // A folded host still lists what is wrong on it.
    screen.keys("\n").lacks("node-10").shows("wolf");
    let dialog = screen.keys("j\n").dialog().unwrap();
    assert!(["wolf", "default / prod", "east / prod"].iter().all(|name| dialog.contains(name)), "{dialog}");
}

#[tokio::test]
async fn the_command_of_a_remedy_is_copied() {
    let (mut screen, demo) = Screen::demo().await;
    let id = demo.openstack.edit(|world| world.server("api-2").unwrap().id.clone());
    screen.keys("2/api-2\nc");
    let [TerminalRequest::Copy(command)] = screen.requests.as_slice() else { panic!("{:?}", screen.requests) };
    assert!(command.contains("--live-migration --host cmp-b") && command.ends_with(&id), "{command}");
}

#[tokio::test]
async fn a_group_shows_its_spread_and_opens_as_a_filter() {
    let (mut screen, _demo) = Screen::demo().await;
    assert_snapshot!("spread", screen.keys("5/ceph-mon\n").panels());
    screen.keys("\n").counts_are(&[3, 77]);
}

#[tokio::test]
async fn the_cursor_stays_on_the_second_of_two_groups_with_one_name() {
    let sim = small_maas().await;
    sim.edit(|world| {
        for (number, model) in ["one", "one", "other", "other", "other"].into_iter().enumerate() {
            let unit = Machine::metal(&format!("db-{number}")).at("west", "dev").deployed("juju");
            let unit = unit.mark("juju-model-uuid", model).mark("juju-machine-id", &format!("prod-machine-{number}"));
            world.add(unit.mark("juju-units-deployed", &format!("db/{number}")));
        }
    });
    let mut screen = Screen::on(sim.source("dc1")).await;
    let (first, second) = (screen.keys("5v").cursor_line(), screen.keys("j").cursor_line());
    assert!(first.contains("prod/db") && second.contains("prod/db") && first != second, "{first}\n{second}");
    assert_eq!(screen.keys("35").cursor_line(), second);
}

#[tokio::test]
async fn a_machine_that_is_gone_is_no_longer_selected() {
    let sim = small_maas().await;
    let mut screen = Screen::on(sim.source("dc1")).await;
    screen.keys("/node\na\x1b").shows("◆ 2 ");
    sim.edit(|world| world.remove("node-2"));
    screen.polls_for("◆ 1 ").await.keys("u").lacks("◆");
}

#[tokio::test]
async fn a_finding_is_filtered_by_its_own_kind() {
    let (mut screen, _demo) = Screen::demo().await;
    screen
        .keys("2/hardy-rat")
        .counts_are(&[2, 14])
        .keys(" finding=advisory\n")
        .counts_are(&[1, 14])
        .shows(Rule::NoKnownOwner.name());
}

#[tokio::test]
async fn f_starts_the_remedy_that_the_selected_machines_share() {
    let (mut screen, _demo) = Screen::demo().await;
    assert_snapshot!(
        "relabel",
        screen.keys("2/remedy=relabel\naf").planned().await.dialog().unwrap().lines().take(3).join("\n")
    );
    assert_snapshot!(screen.keys("\x1b\x1baf").bottom_line(), @"The selected machines need different fixes. Press u to unselect them.");
}

#[tokio::test]
async fn a_plan_says_when_it_has_machines_that_are_not_listed_or_need_no_release() {
    let (mut screen, _demo) = Screen::demo().await;
    screen.keys("2/hardy-rat\na\x1b/stray\nax").planned().await;
    // The lines further down have ages in them.
    assert_snapshot!("batch", screen.text().lines().take(7).collect::<Vec<_>>().join("\n"));
}

#[tokio::test]
async fn a_policy_rule_that_matches_nothing_is_named() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    let policy = "[[rule]]\nmatch.name = 'node-*'\npools = ['prod']\n[[rule]]\nname = 'slip'\nmatch.name = 'nod-*'\npools = ['dev']";
    let import = placewatch::intent::Import::parse("policy.toml", policy, false, jiff::Timestamp::now()).unwrap();
    screen.live.import(vec![import.into()]).await;
    let [unused] = &screen.live.overview().unused_rules()[..] else { panic!() };
    screen.keys("6").until(|text| text.contains("slip")).await.says(unused);
}

#[tokio::test]
async fn read_only_drops_the_keys_that_write() {
    let sim = small_maas().await;
    let mut screen = Screen::on(placewatch::config::Source { read_only: true, ..sim.source("dc1") }).await;
    assert_snapshot!("read-only", screen.keys("2?").text());
    assert_snapshot!("read-only-hints", screen.keys("\x1b").bottom_line());
    assert_snapshot!(screen.keys("x").bottom_line(), @"This source is read-only.");
    assert_eq!(screen.dialog(), None);
}

#[tokio::test]
async fn a_paste_while_browsing_is_not_keys() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    assert_snapshot!(screen.send(Message::Paste("2xq".into())).bottom_line(), @"To paste a query, press p first.");
    assert_eq!(screen.dialog(), None);
    assert_eq!(screen.requests, []);
}

#[tokio::test]
async fn a_saved_snapshot_opens_read_only_with_the_same_findings() {
    let (mut screen, _demo) = Screen::demo().await;
    screen.keys("w").until(|text| text.contains("--snapshot")).await;
    let file = screen.folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let mut opened = Screen::start(Live::open(Snapshot::read(&file).unwrap()), |_| {});
    let overview = opened.live.overview();
    assert!(overview.sources.iter().all(|source| source.read_only));
    opened.shows(&format!("{:.0}", overview.sources[0].read_at.unwrap())).shows("witty-wolf");
    let reviews = |screen: &Screen| {
        screen.live.overview().analyses().map(|(_, analysis)| analysis.review.clone()).collect::<Vec<_>>()
    };
    assert_eq!(reviews(&opened), reviews(&screen));
}

#[tokio::test]
async fn a_large_grid_becomes_a_heat_map_that_points_to_findings_off_screen() {
    let mut world = MaasState::default();
    for n in 10..40 {
        world.add_host(VmHost::new(&format!("lxd-{n}")).at(&format!("zone-{n}"), &format!("pool-{n}")));
    }
    world.add(Machine::vm("far", "lxd-39").composed().deployed("capi"));
    let mut screen = Screen::on(Sim::maas(world).await.unwrap().source("dc1")).await;
    assert_snapshot!("far-corner", screen.text());
    assert_snapshot!("near-corner", screen.keys("g").keys(&"h".repeat(40)).text());
    screen.keys("n");
    assert!(screen.cursor_line().contains("far"));
}

#[tokio::test]
async fn a_long_paste_that_arrives_as_keys_is_one_update_and_stays_in_the_filter() {
    let mut screen = Screen::on(small_maas().await.source("dc1")).await;
    assert_eq!(screen.burst(&format!("/{}", "wolf\n^q ".repeat(2500))), 2);
    assert_eq!(screen.requests, []);
    // Keys that were typed ahead on a slow link still act as keys.
    assert_eq!(screen.burst("\x1b/node\nj"), 8);
    assert!(screen.cursor_line().contains("node-"));
}
