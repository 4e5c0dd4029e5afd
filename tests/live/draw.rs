//! Random requests over everything that the lab has, each as a command and as a call to Nova.

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::lab::{Lab, MEMBERS, text};
use crate::shell::items;

const PLAIN_FLAVORS: [&str; 4] = ["m1.tiny", "m1.small", "m1.medium", "m1.large"];
const ZONES: [&str; 7] = ["rack-a", "rack-a", "rack-b", "rack-b", "rack-c", "rack-c", "rack-z"];
const UNUSED_ID: &str = "0e9d5f3c-7a41-4b8e-9c26-d1f0a3b5c7e9";

pub struct Boot {
    /// The position of the project in `MEMBERS`. `None` is the admin, in the admin's own project.
    pub member: Option<usize>,
    pub command: String,
    pub body: Value,
}

/// Each list is sorted by name, so that a seed gives the same requests on each run.
pub struct Draw {
    rng: Rng,
    projects: Vec<Value>,
    flavors: Vec<Value>,
    images: Vec<Value>,
    groups: Vec<Value>,
    servers: Vec<Value>,
    leases: Vec<Value>,
}

impl Draw {
    pub fn new(lab: &Lab, seed: u64) -> Draw {
        let list = |service, path: &str, key: &str| {
            let sorted = items(&lab.get(service, path)[key]).iter().cloned().sorted_by_key(|item| text(&item["name"]));
            sorted.collect_vec()
        };
        let images =
            |hidden| list("image", &format!("/v2/images?visibility=all&limit=100&os_hidden={hidden}"), "images");
        let mut leases = list("compute", "/os-aggregates", "aggregates");
        leases.retain(|aggregate| aggregate["metadata"]["blazar:owner"].is_string());
        let mut servers = list("compute", "/servers/detail?all_tenants=1", "servers");
        servers.retain(|server| server["OS-EXT-SRV-ATTR:host"].is_string());
        Draw {
            rng: Rng::with_seed(seed),
            projects: list("identity", "/projects", "projects"),
            flavors: list("compute", "/flavors?is_public=None", "flavors"),
            images: [images(false), images(true)].concat(),
            groups: list("compute", "/os-server-groups?all_projects=True", "server_groups"),
            servers,
            leases,
        }
    }

    pub fn next_boot(&mut self) -> Boot {
        let rng = &mut self.rng;
        let member = (!chance(rng, 12)).then(|| rng.usize(..MEMBERS.len()));
        let mut boot = Boot { member, command: "openstack".into(), body: json!({"server": {"name": "probe"}}) };
        let project = member.map(|member| named(&self.projects, MEMBERS[member].0));
        project.iter().for_each(|project| boot.command += &format!(" --os-project-name {}", text(&project["name"])));
        boot.command += " server create";

        let plain = named(&self.flavors, rng.choice(PLAIN_FLAVORS).unwrap());
        let flavor = if chance(rng, 40) { plain } else { rng.choice(&self.flavors).unwrap() };
        boot.option("--flavor", &flavor["name"], "flavorRef", &flavor["id"]);
        let image = if chance(rng, 45) { named(&self.images, "blank") } else { rng.choice(&self.images).unwrap() };
        // The client finds an image by name only if it is the one with that name in Glance's usual list.
        let is_unique = self.images.iter().filter(|other| other["name"] == image["name"]).count() == 1;
        let by_name = is_unique && image["visibility"] == "public" && image["os_hidden"] == false;
        boot.option("--image", &image[if by_name { "name" } else { "id" }], "imageRef", &image["id"]);
        let count = json!(rng.choice([1, 1, 1, 1, 1, 1, 2, 2, 3, 4]));
        boot.option("--min", &count, "min_count", &count);
        boot.option("--max", &count, "max_count", &count);

        let server = rng.choice(&self.servers).unwrap();
        if member.is_none() && chance(rng, 30) {
            let host = &server["OS-EXT-SRV-ATTR:host"];
            boot.option("--host", host, "host", host);
        } else if chance(rng, 22) {
            let zone = json!(rng.choice(ZONES));
            boot.option("--availability-zone", &zone, "availability_zone", &zone);
        }
        let is_foreign_allowed = chance(rng, 10);
        let is_own = |group: &&Value| project.is_some_and(|project| group["project_id"] == project["id"]);
        let groups = self.groups.iter().filter(|group| is_own(group) || (is_foreign_allowed && member.is_some()));
        if let Some(group) = rng.choice(groups.collect_vec()).filter(|_| chance(rng, 22)) {
            boot.hint("group", &group[if chance(rng, 8) { "name" } else { "id" }]);
            // The group's quota counts the members of the user who boots, and that is not the admin who predicts.
            member.iter().for_each(|&member| boot.command += &format!(" --os-username {}", MEMBERS[member].1));
        }
        for hint in ["same_host", "different_host"] {
            if chance(rng, 9) {
                let server = rng.choice(&self.servers).unwrap();
                boot.hint(hint, &if chance(rng, 12) { json!(UNUSED_ID) } else { server["id"].clone() });
            }
        }
        if let Some(lease) = rng.choice(&self.leases).filter(|_| chance(rng, 5)) {
            boot.hint("reservation", &lease["name"]);
        }
        boot.command += " probe";
        boot
    }
}

impl Boot {
    fn option(&mut self, option: &str, word: &Value, field: &str, value: &Value) {
        self.command += &format!(" {option} {}", word.as_str().map_or_else(|| word.to_string(), String::from));
        self.body["server"][field] = value.clone();
    }

    fn hint(&mut self, name: &str, value: &Value) {
        self.command += &format!(" --hint {name}={}", text(value));
        self.body["os:scheduler_hints"][name] = value.clone();
    }
}

fn chance(rng: &mut Rng, percent: u8) -> bool {
    rng.u8(..100) < percent
}

fn named<'a>(list: &'a [Value], name: &str) -> &'a Value {
    list.iter().find(|item| item["name"] == name).unwrap()
}
