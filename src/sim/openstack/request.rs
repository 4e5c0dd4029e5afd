//! What Nova's routes share: a checked request, paging, and the form of an error.

use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::state::Token;
use crate::sim::exchange::{Call, Logged, Outcome, Reply};

/// A request that has passed the checks of token and version.
pub struct NovaRequest<'a> {
    pub request: &'a Logged,
    pub token: Token,
    pub version: u16,
    pub origin: String,
    pub page_limit: usize,
}

impl NovaRequest<'_> {
    pub fn require_admin(&self, rule: &str) -> Result<(), Reply> {
        if self.token.is_admin() { Ok(()) } else { Err(denied(rule)) }
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.request.param(key).is_some_and(|value| !matches!(value.to_lowercase().as_str(), "0" | "false"))
    }

    /// Whether the value passes the filter of this name, if there is one.
    pub fn allows(&self, key: &str, value: &str) -> bool {
        self.request.param(key).is_none_or(|wanted| wanted == value)
    }

    pub fn changes_since(&self) -> Result<Option<Timestamp>, Reply> {
        let since = self.request.param("changes-since").map(str::parse).transpose();
        since.map_err(|_| error(400, "Invalid changes-since value".into()))
    }

    /// One page of the rows after the marker, with a link to the next whenever it is full.
    pub fn page<'r, T: 'r>(
        &self,
        name: &str,
        mut rows: impl Iterator<Item = &'r T>,
        key: impl Fn(&T) -> String,
        render: impl FnMut(&'r T) -> Option<Value>,
        cost_per_row: Duration,
    ) -> Outcome {
        if let Some(marker) = self.request.param("marker") {
            rows.find(|row| key(row) == marker).ok_or_else(|| error(400, format!("marker [{marker}] not found")))?;
        }
        let (mut render, mut last) = (render, None);
        let shown = rows.filter_map(|row| render(row).inspect(|_| last = Some(row))).take(self.limit()).collect_vec();
        let count = shown.len();
        let mut body = json!({});
        body[name] = shown.into();
        if let Some(last) = last.filter(|_| count == self.limit()) {
            let next = format!("{}{}", self.origin, self.request.link(&["marker"], Some(("marker", &key(last)))));
            body[format!("{name}_links")] = json!([{"rel": "next", "href": next}]);
        }
        Ok(Reply::ok(body).costing(cost_per_row, count))
    }

    pub fn limit(&self) -> usize {
        self.number("limit").filter(|limit| *limit > 0).map_or(self.page_limit, |limit| limit.min(self.page_limit))
    }

    pub fn number(&self, key: &str) -> Option<usize> {
        self.request.param(key)?.parse().ok()
    }
}

pub fn denied(rule: &str) -> Reply {
    error(403, format!("Policy doesn't allow os_compute_api:{rule} to be performed."))
}

pub fn error(code: u16, message: String) -> Reply {
    let kind = match code {
        400 => "badRequest",
        403 => "forbidden",
        404 => "itemNotFound",
        409 => "conflictingRequest",
        _ => "computeFault",
    };
    Reply::json(code, &json!({kind: {"code": code, "message": message}}))
}

/// The N of `OpenStack-API-Version: SERVICE M.N`. The error is the version asked for, when it is out of range.
pub fn microversion<'a>(call: &'a Call, service: &str, lowest: u16, highest: u16) -> Result<u16, &'a str> {
    match call.header("openstack-api-version").and_then(|header| header.strip_prefix(service)).map(str::trim) {
        None => Ok(lowest),
        Some("latest") => Ok(highest),
        Some(asked) => {
            let minor = asked.split_once('.').and_then(|(_, minor)| minor.parse().ok());
            minor.filter(|minor| (lowest..=highest).contains(minor)).ok_or(asked)
        }
    }
}
