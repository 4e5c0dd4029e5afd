//! Simulated orchestrators that know which machines are in use, and exports of them that mislead.

use std::sync::Arc;

use fastrand::Rng;
use placewatch::estate::{Estate, Machine};
use placewatch::findings::Kind;
use placewatch::intent::Import;
use serde_json::{Value, json};

use crate::world::*;

const SEEDS: u64 = 1500;
const APPLICATIONS: [&str; 3] = ["db", "web", "mq"];
const DAY: i64 = 1440;

/// All times are in minutes ago, by the cloud's clock.
struct Node {
    number: usize,
    application: &'static str,
    added: i64,
    /// The orchestrator dropped it then, and left it running.
    forgotten: Option<i64>,
    /// Juju got it back over SSH at once, under a new number.
    adopted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    None,
    OneApplicationLeftOut,
    FewMachinesSelected,
    Paged,
    Namesake,
}

struct Run {
    nodes: Vec<Node>,
    exported: i64,
    /// How far the orchestrator's clock was ahead of the cloud's when the export was made.
    ahead: i64,
    flaw: Flaw,
}

impl Node {
    fn id(&self) -> String {
        let letter = |index: usize| char::from(b"bcdfghjklm"[index % 10]);
        format!("green-{}-9qv4s-t8w{}{}", self.application, letter(self.number / 10), letter(self.number))
    }

    fn is_in_use(&self) -> bool {
        self.forgotten.is_none() || self.adopted
    }
}

impl Run {
    fn draw(rng: &mut Rng, flaws: &[Flaw], may_adopt: bool) -> Run {
        let mut added: Vec<i64> =
            (0..rng.usize(3..30)).map(|_| rng.i64(0..60) * rng.choice([1, 60, DAY]).unwrap()).collect();
        added.sort_by_key(|minutes| -minutes);
        let node = |(number, added)| {
            let forgotten = (rng.u8(..10) == 0).then(|| rng.i64(0..=added));
            let application = rng.choice(APPLICATIONS).unwrap();
            Node { number, application, added, forgotten, adopted: may_adopt && forgotten.is_some() && rng.bool() }
        };
        let nodes = added.into_iter().enumerate().map(node).collect();
        let exported = rng.i64(0..40) * rng.choice([0, 1, 60, DAY]).unwrap();
        Run {
            nodes,
            exported,
            ahead: rng.choice([0, 0, 3, 90, 14 * 60, -300]).unwrap(),
            flaw: *rng.choice(flaws).unwrap(),
        }
    }

    /// The machines that the export lists.
    fn listed(&self) -> Vec<&Node> {
        let existed = |node: &&Node| node.added > self.exported && node.forgotten.is_none_or(|at| at < self.exported);
        let mut listed: Vec<_> = self.nodes.iter().filter(existed).collect();
        match self.flaw {
            Flaw::None => {}
            Flaw::OneApplicationLeftOut => listed.retain(|node| node.application != "mq"),
            Flaw::FewMachinesSelected => listed.truncate(listed.len() / 2),
            Flaw::Paged | Flaw::Namesake => drop(listed.pop()),
        }
        listed
    }

    fn written(&self, minutes: i64) -> jiff::Timestamp {
        ago(minutes - self.ahead)
    }

    fn juju(&self) -> (Vec<Machine>, Value) {
        let since = |minutes| self.written(minutes).strftime("%d %b %Y %H:%M:%SZ").to_string();
        // The old model of the same name had the same machines under the same numbers. Its agents are down.
        let agent = json!({"current": if self.flaw == Flaw::Namesake { "down" } else { "started" }, "since": since(self.exported)});
        let mut status = json!({"model": {"name": "shop"}, "machines": {}, "applications": {}});
        for node @ Node { number, application, .. } in self.listed() {
            status["machines"][number.to_string()] = json!({"instance-id": node.id(), "juju-status": agent});
            status["applications"][application]["units"][format!("{application}/{number}")] =
                json!({"machine": number.to_string()});
        }
        let is_adopted = |node: &&Node| node.adopted && node.forgotten.is_some_and(|at| at >= self.exported);
        for node in self.nodes.iter().filter(is_adopted) {
            // It takes the place of its old number, which keeps the numbers in the order of time.
            status["machines"][node.number.to_string()] = json!({"instance-id": format!("manual:{}.maas", node.id())});
        }
        let machine = |node: &Node| {
            let unit = format!("{}/{}", node.application, node.number);
            metal(&node.id(), "east/prod").juju(node.number as u32).marked("juju-units-deployed", &unit)
        };
        (self.nodes.iter().map(machine).collect(), status)
    }

    fn cluster(&self) -> (Vec<Machine>, Value) {
        let item = |node: &Node| {
            let mut item = cluster_machine(&node.id(), &node.id(), ago(node.added));
            item["metadata"]["labels"]["cluster.x-k8s.io/deployment-name"] =
                json!(format!("green-{}", node.application));
            item["status"]["lastUpdated"] = json!(self.written(self.exported));
            item
        };
        let items: Vec<_> = self.listed().into_iter().map(item).collect();
        let metadata = json!({"continue": if self.flaw == Flaw::Paged { "more" } else { "" }});
        let servers = self.nodes.iter().map(|node| server(&node.id(), "node1").capo("worker"));
        (servers.collect(), json!({"kind": "List", "metadata": metadata, "items": items}))
    }

    /// Gives how many true strays were found.
    fn check(
        &self,
        seed: u64,
        rng: &mut Rng,
        (machines, export): (Vec<Machine>, Value),
        cloud: fn(Vec<Machine>) -> Estate,
    ) -> usize {
        let held = |(machine, node): (Machine, &Node)| machine.with(|it| it.held_since = Some(ago(node.added)));
        let mut estate = cloud(machines.into_iter().zip(&self.nodes).map(held).collect());
        let ours_behind = rng.choice([0, 10, 3 * DAY, -3 * DAY]).unwrap();
        estate.clock_skew_seconds = ours_behind * 60;
        // A copy has the time of the copying.
        let received = ago(rng.choice([self.exported, 0]).unwrap() + ours_behind);
        let import = Arc::new(Import::parse("export", &export.to_string(), true, received).unwrap());
        let found = review(&estate, &[import]).findings;
        let strays: Vec<_> = found.iter().filter(|finding| finding.kind == Kind::Stray).collect();
        for node in self.nodes.iter().filter(|node| node.is_in_use()) {
            assert!(strays.iter().all(|stray| *stray.id != node.id()), "seed {seed}, {:?}: {}", self.flaw, node.id());
        }
        strays.len()
    }
}

fn hold(flaws: &[Flaw], may_adopt: bool, make: fn(&Run) -> (Vec<Machine>, Value), cloud: fn(Vec<Machine>) -> Estate) {
    let mut found = 0;
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let run = Run::draw(&mut rng, flaws, may_adopt);
        found += run.check(seed, &mut rng, make(&run), cloud);
    }
    assert!(found >= 50, "only {found} true strays were found, which shows little");
}

#[test]
fn no_juju_machine_in_use_is_ever_a_stray() {
    let flaws = [Flaw::None, Flaw::None, Flaw::OneApplicationLeftOut, Flaw::FewMachinesSelected, Flaw::Namesake];
    hold(&flaws, true, Run::juju, maas);
}

#[test]
fn no_cluster_server_in_use_is_ever_a_stray() {
    let flaws = [Flaw::None, Flaw::None, Flaw::OneApplicationLeftOut, Flaw::FewMachinesSelected, Flaw::Paged];
    hold(&flaws, false, Run::cluster, nova);
}
