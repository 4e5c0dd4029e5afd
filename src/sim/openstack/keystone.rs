//! Keystone: logins, the catalog and projects.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::state::Token;
use super::{ADMIN, APPLICATION, MEMBER, OpenStackState, Project, READER, REGION};
use crate::sim::exchange::{Call, Outcome, Reply, extend};
use crate::sim::{SECRET, ids};

const COST_PER_LOGIN: Duration = Duration::from_millis(250);
const USERS: [&str; 3] = [ADMIN, MEMBER, READER];

impl OpenStackState {
    /// A token of the administrator's, as `openstack token issue` gives.
    pub fn issue_token(&mut self) -> String {
        let project = Some(self.project(ADMIN).id.clone());
        self.remember(Token { user: ADMIN, project, expires: self.clock.now() + self.token_life })
    }

    /// Every token is refused from now on, whatever its expiry said.
    pub fn expire_tokens(&mut self) {
        self.tokens.clear();
    }

    pub(super) fn token(&self, call: &Call) -> Result<Token, Reply> {
        self.valid(call.header("x-auth-token")).ok_or_else(unauthorized)
    }

    fn valid(&self, id: Option<&str>) -> Option<Token> {
        self.tokens.get(id?).filter(|token| token.expires > self.clock.now()).cloned()
    }

    fn remember(&mut self, token: Token) -> String {
        let now = self.clock.now();
        self.tokens.retain(|_, token| token.expires > now);
        // Not from the state's generator, so that logins do not change the ids that follow.
        let id = format!("gAAAA{SECRET}{}", ids::hex(&mut fastrand::Rng::new()));
        self.tokens.insert(id.clone(), token);
        id
    }
}

pub fn answer(state: &mut OpenStackState, call: &Call, parts: &[&str]) -> Outcome {
    let links = [json!({"rel": "self", "href": format!("{}/identity/v3/", call.origin)})];
    let version = json!({"id": "v3.14", "status": "stable", "links": links});
    match (call.request.method.as_str(), parts) {
        ("GET", []) => Ok(Reply::json(300, &json!({"versions": {"values": [version]}}))),
        ("GET", ["v3"]) => Ok(Reply::ok(json!({"version": version}))),
        ("POST", ["v3", "auth", "tokens"]) => log_in(state, call),
        ("GET", ["v3", "auth", "tokens"]) => {
            state.token(call)?;
            let subject = state.valid(call.header("x-subject-token"));
            let subject = subject.ok_or_else(|| error(404, "Not Found", "Could not recognize Fernet token"))?;
            Ok(Reply::ok(describe(state, call, &subject)))
        }
        ("GET", ["v3", "auth", "projects"]) => {
            let token = state.token(call)?;
            Ok(projects(state.projects.iter().filter(|project| token.is_in(&project.id))))
        }
        ("GET", ["v3", "projects"]) => match state.token(call)? {
            Token { user: ADMIN, .. } | Token { project: None, .. } => Ok(projects(state.projects.iter())),
            _ => Err(error(
                403,
                "Forbidden",
                "You are not authorized to perform the requested action: identity:list_projects.",
            )),
        },
        _ => Err(Reply::page(404, "Not Found")),
    }
}

fn log_in(state: &mut OpenStackState, call: &Call) -> Outcome {
    let body: Value = serde_json::from_slice(&call.body).map_err(|_| error(400, "Bad Request", "Invalid JSON"))?;
    let Some(token) = authenticate(state, &body["auth"]) else {
        state.failed_logins += 1;
        return Err(unauthorized());
    };
    state.logins += 1;
    let reply = Reply::json(201, &describe(state, call, &token)).costing(COST_PER_LOGIN, 1);
    Ok(reply.with_header("x-subject-token", state.remember(token)))
}

fn authenticate(state: &OpenStackState, auth: &Value) -> Option<Token> {
    let (identity, scope) = (&auth["identity"], &auth["scope"]);
    let mut expires = state.clock.now() + state.token_life;
    let user = match identity["methods"][0].as_str()? {
        "password" => {
            let given = &identity["password"]["user"];
            USERS.into_iter().find(|user| names(given, &user_id(user), user) && given["password"] == state.secret)?
        }
        "application_credential" => {
            let given = &identity["application_credential"];
            let named = given["name"] == APPLICATION && names(&given["user"], &user_id(ADMIN), ADMIN);
            ((given["id"] == APPLICATION || named) && given["secret"] == state.secret && scope.is_null())
                .then_some(ADMIN)?
        }
        "token" => {
            let parent = state.valid(identity["token"]["id"].as_str())?;
            expires = parent.expires;
            parent.user
        }
        _ => return None,
    };
    let project = match &scope["project"] {
        Value::Null if !scope.is_null() => None,
        Value::Null => state.projects.iter().find(|project| (project.name == ADMIN) == (user == ADMIN)),
        given => Some(state.projects.iter().find(|project| names(given, &project.id, &project.name))?),
    };
    Some(Token { user, project: project.map(|project| project.id.clone()), expires })
}

/// A name matches only together with its domain.
fn names(given: &Value, id: &str, name: &str) -> bool {
    let in_domain = given["domain"]["id"] == "default" || given["domain"]["name"] == "Default";
    given["id"] == id || (given["name"] == name && in_domain)
}

pub fn user_id(user: &str) -> String {
    format!("id-{user}")
}

fn describe(state: &OpenStackState, call: &Call, token: &Token) -> Value {
    let origin = state.catalog_origin.as_ref().unwrap_or(&call.origin);
    let service = |(kind, name, path): (&str, &str, &str)| {
        let url = format!("{origin}{path}");
        let endpoint = |interface| json!({"interface": interface, "region": REGION, "region_id": REGION, "url": url});
        json!({"type": kind, "name": name, "endpoints": (["public", "internal"].map(endpoint))})
    };
    let mut catalog =
        vec![service(("identity", "keystone", "/identity/v3")), service(("compute", "nova", "/compute/v2.1"))];
    catalog.extend(state.has_placement.then(|| service(("placement", "placement", "/placement"))));
    catalog.extend(state.has_glance.then(|| service(("image", "glance", "/image"))));
    let roles: Vec<_> =
        USERS.iter().skip_while(|role| **role != token.user).map(|role| json!({"name": role})).collect();
    let time = |time: Timestamp| time.strftime("%FT%T.000000Z").to_string();
    let domain = json!({"id": "default", "name": "Default"});
    let mut body = json!({
        "user": {"id": user_id(token.user), "name": token.user, "domain": domain}, "roles": roles, "catalog": catalog,
        "issued_at": time(state.clock.now()), "expires_at": time(token.expires),
    });
    extend(
        &mut body,
        match state.projects.iter().find(|project| token.is_in(&project.id)) {
            Some(project) => json!({"project": {"id": project.id, "name": project.name, "domain": domain}}),
            None => json!({"system": {"all": true}}),
        },
    );
    json!({"token": body})
}

fn projects<'a>(projects: impl Iterator<Item = &'a Project>) -> Reply {
    let row =
        |project: &Project| json!({"id": project.id, "name": project.name, "domain_id": "default", "enabled": true});
    Reply::ok(json!({"projects": projects.map(row).collect::<Vec<_>>(), "links": {"next": null, "previous": null}}))
}

fn unauthorized() -> Reply {
    error(401, "Unauthorized", "The request you have made requires authentication.")
}

fn error(code: u16, title: &str, message: &str) -> Reply {
    Reply::json(code, &json!({"error": {"code": code, "title": title, "message": message}}))
}
