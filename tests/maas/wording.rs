//! The sentences for errors and doctor's steps. The other tests of the clients compare values.

use placewatch::cloud::{Cause, Check, ConnectFailure, Error, ErrorBody, SettingsProblem, Step};
use placewatch::cloud::{Progress, WebsocketFailure, WebsocketProblem};
use placewatch::estate::{CachedMachines, GapCause};
use placewatch::text::DoctorLine;
use serde_json::json;

#[test]
fn an_error_says_what_happened_and_then_what_to_do() {
    let (wanted, known) = ("pubic".into(), vec!["admin".into(), "public".into()]);
    let cases = [
        (Cause::MaasKeyRefused, "MAAS refused the API key; copy it again from API keys in the web UI"),
        (
            Cause::Status { server: "maas:5240".into(), code: 502, retry_after: None, body: ErrorBody::WebPage },
            "maas:5240 answered 502 Bad Gateway with a web page, perhaps from a proxy",
        ),
        (
            Cause::Settings(SettingsProblem::NoSuchInterface { service: "compute", wanted, known }),
            "the catalog's compute service has no interface named 'pubic'; did you mean public?",
        ),
    ];
    for (cause, sentence) in cases {
        assert_eq!(Error::from(cause).to_string(), sentence);
    }
}

#[test]
fn the_doctor_takes_advice_from_the_cause_and_never_from_a_servers_message() {
    let line = |cause: Cause| json!(DoctorLine::of_step(&Step { check: Check::Nova, result: Err(cause.into()) }));
    let body = ErrorBody::Message("busy; run rm -rf".into());
    assert_eq!(
        line(Cause::Status { server: "nova".into(), code: 500, retry_after: None, body }),
        json!({"name": "Nova", "health": "failed", "found": "nova answered 500 Internal Server Error: busy; run rm -rf", "mend": null})
    );
    let cause = Box::new(Cause::Unreachable { server: "nova".into(), proxy: None, reason: ConnectFailure::NoAnswer });
    let line = line(Cause::CatalogAddressUnreachable { service: "compute", cause });
    assert_eq!(line["found"], "cannot reach nova: no answer");
    assert_eq!(line["mend"], "try another interface, or set compute in [openstack.endpoints]");
}

#[test]
fn a_websocket_that_fails_and_machines_that_are_not_read_yet_say_what_that_means() {
    assert_eq!(
        WebsocketFailure(WebsocketProblem::PasswordRefused.into()).to_string(),
        "the websocket is not in use, so changes show later: MAAS refused the username or password; \
         correct them, and start again"
    );
    assert_eq!(Progress::SummariesLeft(2).to_string(), "details of 2 machines not read yet");
    let cached = CachedMachines { machines: 2, ready: 0, taken: "2026-03-10T11:30:00.5Z".parse().unwrap() };
    assert_eq!(
        GapCause::FromCache(cached).to_string(),
        "still checking 2 machines from the cache of 2026-03-10T11:30:00Z, so some edits and deletions may not show yet"
    );
}
