//! Plan with OpenTofu, predict, apply, compare. `LAB_PLANS=100..130` runs those seeds instead of the usual few.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::lab::{Lab, MEMBERS, text};
use crate::shell::items;
use crate::tofu::Tofu;

const SEEDS: Range<u64> = 0..4;
const SERVER: &str = "openstack_compute_instance_v2";
const GROUP: &str = "openstack_compute_servergroup_v2";
/// The lab has room for only a few of each of the first six.
const FLAVORS: [&str; 8] =
    ["m1.xlarge", "m1.wide", "m1.ram", "m1.scratch", "gpu.vgpu1", "gpu.large", "m1.large", "ssd.medium"];
const ZONES: [&str; 3] = ["rack-a", "rack-b", "rack-c"];
/// What Nova and the provider say when a server has no room or cannot be resized. Any other failure is a fault of the test.
const REFUSALS: [&str; 5] =
    ["disk is smaller", "unexpected state 'ERROR'", "Quota exceeded", "No valid host", "to resize"];

/// One resource with `count`.
#[derive(Debug)]
struct Tier {
    flavor: &'static str,
    count: usize,
    zones: Vec<&'static str>,
    policy: Option<&'static str>,
    waits_for_previous: bool,
    creates_first: bool,
    /// A new one replaces the servers.
    release: u32,
}

impl Tier {
    fn random(rng: &mut Rng) -> Tier {
        let policies = ["anti-affinity", "anti-affinity", "affinity", "soft-anti-affinity"];
        Tier {
            flavor: rng.choice(FLAVORS).unwrap(),
            count: rng.usize(1..=5),
            zones: [vec![], vec![rng.choice(ZONES).unwrap()], ZONES.to_vec()].into_iter().nth(rng.usize(..3)).unwrap(),
            policy: rng.choice(policies).filter(|_| rng.u8(..3) == 0),
            waits_for_previous: rng.u8(..4) == 0,
            creates_first: rng.bool(),
            release: 1,
        }
    }

    fn change(&mut self, rng: &mut Rng) {
        match rng.u8(..4) {
            0 => self.release += 1,
            1 => self.flavor = rng.choice(FLAVORS).unwrap(),
            2 => self.count += rng.usize(1..=4),
            _ => self.count /= 2,
        }
    }

    fn resource(&self, position: usize) -> Value {
        let mut server = json!({
            "count": self.count,
            "name": format!("rollout-{position}-${{count.index}}"),
            "flavor_name": self.flavor,
            "image_name": "blank",
            "user_data": format!("release {}", self.release),
            "lifecycle": {"create_before_destroy": self.creates_first},
        });
        if !self.zones.is_empty() {
            server["availability_zone"] = json!(format!("${{element({:?}, count.index)}}", self.zones));
        }
        if self.policy.is_some() {
            server["scheduler_hints"] = json!({"group": format!("${{{GROUP}.tier{position}.id}}")});
        }
        if self.waits_for_previous && position > 0 {
            server["depends_on"] = json!([format!("{SERVER}.tier{}", position - 1)]);
        }
        server
    }
}

fn configuration(tofu: &Tofu, provider: &Value, tiers: &[Tier]) -> Value {
    let mut resources = json!({});
    for (position, tier) in tiers.iter().enumerate() {
        let name = format!("tier{position}");
        resources[SERVER][&name] = tier.resource(position);
        if let Some(policy) = tier.policy {
            resources[GROUP][&name] = json!({"name": name, "policies": [policy]});
        }
    }
    json!({
        "terraform": {"required_providers": {"openstack": {"source": tofu.provider_source()}}},
        "provider": {"openstack": provider},
        "resource": resources,
    })
}

/// Mostly project `web`, by its entry in clouds.yaml. With the lab's extras, the others have tight quotas.
fn provider(lab: &Lab, rng: &mut Rng) -> Value {
    if rng.u8(..4) > 0 {
        return json!({"cloud": "lab-member"});
    }
    let (project, user) = rng.choice(MEMBERS).unwrap();
    let url = lab.get("identity", "")["version"]["links"][0]["href"].take();
    json!({"auth_url": url, "domain_name": "Default", "tenant_name": project, "user_name": user, "password": "lab-password"})
}

/// The verdict, and whether the apply then worked.
fn rehearse_and_apply(lab: &Lab, tofu: &Tofu, configuration: &Value) -> (String, bool) {
    lab.shell.write("plan.json", tofu.plan(configuration));
    let answer = lab.run("place --json --plan plan.json").json();
    let (verdict, outcome) = (text(&answer["verdict"]), tofu.apply());
    let errors = outcome.as_ref().err().map_or("", String::as_str);
    let failed = errors.matches("\nError: ").count();
    let headlines = items(&answer["answers"]).iter().map(|answer| &answer["headline"]).join(" ");
    println!("  {verdict}, and {failed} failed: {headlines}");
    let one_line = errors.split_whitespace().join(" ");
    assert!(
        one_line.split("Error: ").skip(1).all(|error| REFUSALS.iter().any(|words| error.contains(words))),
        "{errors}"
    );
    (verdict, outcome.is_ok())
}

#[test]
#[ignore = "needs the lab and OpenTofu"]
fn an_apply_ends_as_predicted() {
    let chosen = std::env::var("LAB_PLANS").ok().map(|range| {
        let (first, end) = range.split("..").map(|seed| seed.parse().unwrap()).collect_tuple().unwrap();
        first..end
    });
    let lab = Lab::take();
    let mut seeds = BTreeMap::<_, Vec<u64>>::new();
    for seed in chosen.unwrap_or(SEEDS) {
        let (mut rng, tofu) = (Rng::with_seed(seed), Tofu::new());
        let provider = provider(&lab, &mut rng);
        let mut tiers = (0..rng.usize(1..=3)).map(|_| Tier::random(&mut rng)).collect_vec();
        // A rollout that worked is changed once, which gives a plan with deletes, replacements and resizes.
        for _ in 0..2 {
            println!("seed {seed}, project {}: {tiers:?}", provider["tenant_name"].as_str().unwrap_or("web"));
            let (verdict, worked) = rehearse_and_apply(&lab, &tofu, &configuration(&tofu, &provider, &tiers));
            seeds.entry((verdict, worked)).or_default().push(seed);
            if !worked {
                break;
            }
            tiers.iter_mut().for_each(|tier| tier.change(&mut rng));
        }
    }
    println!("seeds by verdict and by whether the apply worked: {seeds:?}");
    let has = |verdict: &str, worked| seeds.contains_key(&(verdict.to_owned(), worked));
    assert!(!has("fits", false) && !has("no-fit", true) && !has("invalid", true), "a prediction was wrong");
    assert!(has("fits", true) && has("no-fit", false), "the plans must include both outcomes");
}
