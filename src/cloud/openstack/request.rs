//! A request to one of the services, before it has an address or a token.

#[derive(Clone, Copy, PartialEq)]
pub enum Service {
    Identity,
    Compute,
    Placement,
    Image,
}

#[derive(Clone)]
pub struct ApiRequest {
    pub service: Service,
    pub path: String,
    pub pairs: Vec<(&'static str, String)>,
    pub version_cap: u16,
}

impl Service {
    pub fn at(self, path: impl Into<String>) -> ApiRequest {
        ApiRequest { service: self, path: path.into(), pairs: Vec::new(), version_cap: u16::MAX }
    }

    /// A request for one record. The id comes from a user or a cloud, so it is escaped and cannot name another path.
    pub fn record(self, list: &str, id: &str, subpath: &str) -> ApiRequest {
        let id: String = form_urlencoded::byte_serialize(id.as_bytes()).collect();
        let id = if id.chars().all(|c| c == '.') || id == "detail" { "-".into() } else { id.replace('+', "%20") };
        self.at(format!("{list}/{id}/{subpath}").trim_end_matches('/'))
    }
}

impl ApiRequest {
    pub fn with(mut self, name: &'static str, value: impl ToString) -> ApiRequest {
        self.pairs.push((name, value.to_string()));
        self
    }

    pub fn max_microversion(self, version_cap: u16) -> ApiRequest {
        ApiRequest { version_cap, ..self }
    }
}
