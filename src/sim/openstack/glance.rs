//! Glance: images and their members.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::state::Token;
use super::{Image, OpenStackState};
use crate::sim::exchange::{Call, Logged, Outcome, Reply, extend};

const DEFAULT_PAGE: usize = 25;

pub fn answer(state: &OpenStackState, call: &Call, parts: &[&str]) -> Outcome {
    let token = state.token(call)?;
    match (call.request.method.as_str(), parts) {
        ("GET", ["v2", "images"]) => Ok(list(state, &call.request, &token)),
        ("GET", ["v2", "images", id, "members"]) => {
            let image = state.images.iter().find(|image| image.id == *id && may_use(&token, image));
            let image = image.ok_or_else(|| Reply::page(404, "Not Found"))?;
            let rows = image.members.iter().map(|member| json!({"member_id": member, "status": "pending"}));
            Ok(Reply::ok(json!({"members": rows.collect_vec()})))
        }
        _ => Err(Reply::page(404, "Not Found")),
    }
}

fn list(state: &OpenStackState, request: &Logged, token: &Token) -> Reply {
    let has = |key, value: &str| request.param(key).is_none_or(|asked| asked.trim_start_matches("eq:") == value);
    let is_listed = |image: &&Image| {
        let is_visible = match request.param("visibility") {
            None => image.visibility != "community",
            Some(asked) => asked == "all" || asked == image.visibility,
        };
        // No member has accepted an image here.
        let is_pending = image.visibility == "shared" && !token.is_admin() && !token.is_in(&image.owner);
        may_use(token, image)
            && is_visible
            && (!is_pending || request.param("member_status") == Some("all"))
            && image.hidden == (request.param("os_hidden") == Some("true"))
            && has("id", &image.id)
            && has("name", &image.name)
    };
    let mut rows = state.images.iter().rev().filter(is_listed);
    if let Some(marker) = request.param("marker") {
        rows.find(|image| image.id == marker);
    }
    let limit = request.param("limit").and_then(|limit| limit.parse().ok()).unwrap_or(DEFAULT_PAGE);
    let limit = limit.min(state.page_limit);
    let page = rows.take(limit).collect_vec();
    let mut body = json!({"images": page.iter().copied().map(render).collect_vec()});
    if let Some(last) = page.last().filter(|_| page.len() == limit) {
        body["next"] = request.link(&["marker"], Some(("marker", &last.id))).trim_start_matches("/image").into();
    }
    Reply::ok(body)
}

fn may_use(token: &Token, image: &Image) -> bool {
    token.is_admin()
        || matches!(image.visibility.as_str(), "public" | "community")
        || [&image.owner].into_iter().chain(&image.members).any(|project| token.is_in(project))
}

fn render(image: &Image) -> Value {
    let mut row = json!({
        "id": image.id, "name": image.name, "status": image.status, "visibility": image.visibility,
        "owner": image.owner, "os_hidden": image.hidden, "min_disk": image.min_disk_gb, "min_ram": image.min_ram_mib,
        "size": 600 << 20, "virtual_size": 3_u64 << 30, "disk_format": "qcow2", "container_format": "bare",
        "os_hash_algo": "sha512", "tags": [],
    });
    extend(&mut row, json!(image.properties));
    row
}

impl Image {
    /// Public and active.
    pub fn new(name: &str) -> Image {
        Image {
            id: String::new(),
            name: name.into(),
            status: "active".into(),
            visibility: "public".into(),
            owner: super::ADMIN.into(),
            members: Vec::new(),
            hidden: false,
            min_disk_gb: 0,
            min_ram_mib: 0,
            properties: BTreeMap::new(),
        }
    }

    pub fn property(mut self, key: &str, value: &str) -> Image {
        self.properties.insert(key.into(), value.into());
        self
    }
}
