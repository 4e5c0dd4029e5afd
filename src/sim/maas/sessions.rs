//! Logging in to the web UI and out of it, and the websocket's handshake.

use std::time::Duration;

use serde_json::json;

use super::web_state::Socket;
use super::{MaasState, summary};

use crate::sim::exchange::{Call, Logged, Outcome, Reply, SOCKET_HEADER};

/// Measured on MAAS 3.7.3. Nearly all of it is hashing the password.
const COST_PER_LOGIN: Duration = Duration::from_millis(235);
const WRONG_PASSWORD: &str =
    "Please enter a correct username and password. Note that both fields may be case-sensitive.";

impl MaasState {
    /// How many logins to the web UI have not ended.
    pub fn open_sessions(&self) -> usize {
        self.sessions.users.len()
    }

    /// Ends every session, and so closes every websocket.
    pub fn expire_sessions(&mut self) {
        self.sessions.users.clear();
    }

    /// Closes every websocket, as a restart of the region does. The sessions stay valid.
    pub fn close_websockets(&mut self) {
        self.sessions.sockets.clear();
    }
}

pub fn login_page(state: &MaasState, call: &Call) -> Reply {
    let external = (!state.has_local_users).then_some("https://candid.example/");
    Reply::ok(
        json!({"authenticated": session(state, call).is_some(), "external_auth_url": external, "no_users": false}),
    )
}

pub fn log_in(state: &mut MaasState, request: &Logged) -> Outcome {
    let user = request.param("username").filter(|_| request.param("password") == Some(&state.password));
    let user = user.ok_or_else(|| Reply::json(400, &json!({"__all__": [WRONG_PASSWORD]})))?;
    state.sessions.last_number += 1;
    let session = format!("simSession{}", state.sessions.last_number);
    let reply = Reply::text(204, "")
        .with_header("set-cookie", "csrftoken=simCsrfToken; Max-Age=31449600; Path=/; SameSite=Lax")
        .with_header("set-cookie", format!("sessionid={session}; HttpOnly; Max-Age=1209600; Path=/; SameSite=Lax"));
    state.sessions.users.insert(session, user.into());
    Ok(reply.costing(COST_PER_LOGIN, 1))
}

pub fn log_out(state: &mut MaasState, call: &Call) -> Outcome {
    let session = session(state, call).filter(|_| is_csrf_token(call.header("x-csrftoken"), call));
    state.sessions.users.remove(session.ok_or_else(|| Reply::page(403, "CSRF verification failed"))?);
    Ok(Reply::text(204, ""))
}

/// MAAS accepts every handshake. It then ends the connection if the session, the token or the user agent is missing.
pub fn open_websocket(state: &mut MaasState, call: &Call) -> Reply {
    let is_complete = is_csrf_token(call.request.param("csrftoken"), call) && call.header("user-agent").is_some();
    state.sessions.last_number += 1;
    let number = state.sessions.last_number;
    if let Some(session) = session(state, call).filter(|_| is_complete) {
        let socket = Socket { session: session.into(), machines: Default::default(), hosts: summary::hosts(state) };
        state.sessions.sockets.insert(number, socket);
    }
    Reply::text(200, "").with_header(SOCKET_HEADER, number.to_string())
}

fn session<'a>(state: &MaasState, call: &'a Call) -> Option<&'a str> {
    cookie(call, "sessionid").filter(|session| state.sessions.users.contains_key(*session))
}

fn is_csrf_token(token: Option<&str>, call: &Call) -> bool {
    token.is_some() && token == cookie(call, "csrftoken")
}

fn cookie<'a>(call: &'a Call, name: &str) -> Option<&'a str> {
    let mut cookies = call.header("cookie")?.split("; ").filter_map(|cookie| cookie.split_once('='));
    cookies.find(|(own, _)| *own == name).map(|(_, value)| value)
}
