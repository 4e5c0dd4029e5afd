//! What holds for any plan on small, seeded estates.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::Itertools;
use placewatch::estate::*;
use placewatch::placement::Verdict;
use placewatch::request::Request;
use placewatch::rollout::{Create, Step};

use crate::ask::{MAAS, NOVA, ask};
use crate::estates::{add_flavor, cloud, dc, inventory, ready, settings};
use crate::plans::{add_server, in_any_order, plan_on, replicas};
use crate::world::{nova_of, server};

const FLAVORS: [(&str, u64); 4] = [("f1", 1), ("f2", 2), ("f3", 3), ("f5", 5)];

/// Hosts often have the same size, so there are ties. Whether a server is still building does not matter here.
fn small_cloud(random: &mut Rng) -> Estate {
    let mut estate = cloud(vec![]);
    for host in &mut estate.hosts {
        host.inventories = [VCPU, MEMORY, DISK].map(|class| inventory(class, 99_999)).into();
        host.inventories[0].capacity = random.choice([2, 4, 4, 6]).unwrap();
    }
    FLAVORS.iter().for_each(|(name, cores)| add_flavor(&mut estate, name, *cores, &[]));
    settings(&mut estate).multipliers.insert("io_ops_weight_multiplier".into(), 0.0);
    let policy = Policy::AntiAffinity { per_host: 1 };
    let group = Group { id: "apart".into(), name: "apart".into(), project: "web-id".into(), policy, members: vec![] };
    nova_of(&mut estate).groups.push(group);
    estate
}

#[derive(Clone, Debug)]
struct Wanted {
    flavor: &'static str,
    zone: &'static str,
    in_group: bool,
}

impl Wanted {
    fn any(random: &mut Rng) -> Wanted {
        let zone = random.choice(["", "", "zone=az1", "zone=az2"]).unwrap();
        Wanted { flavor: random.choice(FLAVORS).unwrap().0, zone, in_group: random.u8(..4) == 0 }
    }

    fn query(&self) -> String {
        format!("flavor={} {} {}", self.flavor, self.zone, if self.in_group { "group=apart" } else { "" })
    }
}

/// Whether each run fits, over every order and every tie. It uses single queries, and none of the planner.
fn all_runs(estate: &Estate, wanted: &[Wanted], results: &mut BTreeSet<bool>) {
    if wanted.is_empty() {
        results.insert(true);
    }
    for (at, next) in wanted.iter().enumerate().unique_by(|(_, next)| next.query()) {
        let (answer, rest) = (ask(estate, &next.query()), [&wanted[..at], &wanted[at + 1..]].concat());
        if answer.verdict != Verdict::Fits {
            results.insert(false);
        }
        for host in answer.picks.iter().flat_map(|pick| pick.hosts.iter()) {
            let (mut after, id) = (estate.clone(), format!("server-{}", wanted.len()));
            add_server(&mut after, server(&id, host), next.flavor);
            nova_of(&mut after).groups[0].members.extend(next.in_group.then(|| id.into()));
            if results.len() < 2 {
                all_runs(&after, &rest, results);
            }
        }
    }
}

#[test]
fn the_verdict_agrees_with_trying_every_order_and_every_tie() {
    let mut verdicts = BTreeSet::new();
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let (estate, wanted) =
            (small_cloud(random), (0..random.usize(2..=5)).map(|_| Wanted::any(random)).collect_vec());
        let mut results = BTreeSet::new();
        all_runs(&estate, &wanted, &mut results);
        let expected = match Vec::from_iter(results)[..] {
            [true] => Verdict::Fits,
            [false] => Verdict::NoFit,
            _ => Verdict::Unknown,
        };
        let steps = wanted.iter().enumerate().map(|(at, one)| replicas(&format!("s{at}"), &one.query(), 1));
        assert_eq!(plan_on(&estate, &in_any_order(&steps.collect_vec())).verdict, expected, "seed {seed}: {wanted:?}");
        verdicts.insert(expected);
    }
    assert_eq!(verdicts.len(), 3);
}

#[test]
fn a_plan_of_one_request_has_the_answer_of_place() {
    let (random, mut verdicts) = (&mut Rng::with_seed(1), BTreeSet::new());
    let places = ["", "", "zone=east", "zone=rack-a", "zones=east,west", "pool=dev", "spread=capi", "project=web"];
    for _ in 0..120 {
        let (cores, count) = (random.choice([1, 2, 4, 16, 64]).unwrap(), random.choice([1, 1, 2, 5, 40]).unwrap());
        let query = format!("{} cores={cores} count={count}", random.choice(places).unwrap());
        let request = Request::parse(&query).unwrap();
        for estate in [&*MAAS, &*NOVA].into_iter().filter(|estate| request.suits(estate.kind())) {
            let step = Step::new("only", Create::from(request.clone()).into());
            let (answer, plan) = (ask(estate, &query), plan_on(estate, &in_any_order(&[vec![step]])));
            let picks = plan.picks.into_iter().map(|planned| planned.pick).collect_vec();
            assert_eq!((plan.verdict, picks), (answer.verdict, answer.picks), "{query}");
            verdicts.insert(plan.verdict);
        }
    }
    assert!(verdicts.len() >= 4, "{verdicts:?}");
}

#[test]
fn no_host_is_overbooked_and_no_machine_is_given_twice() {
    // The longer plans are too long for a prediction of each step, and are planned in batches.
    for (seed, most_replicas) in (0..6).zip([3, 90].into_iter().cycle()) {
        let random = &mut Rng::with_seed(seed);
        let machines = (0..random.usize(..4)).map(|at| ready(&format!("m{at}"), "east/dev")).collect();
        let maas = dc(&[("east-prod", random.u64(..=16)), ("west-prod", random.u64(..=16))], machines);
        for estate in [small_cloud(random), maas] {
            let sets = FLAVORS.map(|(flavor, cores)| {
                let query = if estate.nova().is_some() { format!("flavor={flavor}") } else { format!("cores={cores}") };
                replicas(&cores.to_string(), &query, random.usize(1..=most_replicas))
            });
            let plan = plan_on(&estate, &in_any_order(&sets));
            for host in &estate.hosts {
                let own = plan.picks.iter().filter(|pick| pick.host.as_ref() == Some(&host.name));
                let cores: u64 = own.map(|pick| pick.set.as_ref().unwrap().parse::<u64>().unwrap()).sum();
                assert!(cores <= host.inventories[0].free(), "seed {seed}: {cores} cores on {}", host.name);
            }
            assert!(
                !plan.picks.is_empty() && plan.picks.iter().filter_map(|pick| pick.pick.machine.as_ref()).all_unique()
            );
        }
    }
}
