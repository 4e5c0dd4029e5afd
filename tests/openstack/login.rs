//! Keystone, the catalog, and the doctor.

use itertools::Itertools;
use jiff::SignedDuration;
use placewatch::cloud::{Cause, CredentialKind, ErrorBody, ErrorKind, Health, Refresh, SettingsProblem, Step};
use placewatch::config::{Credential, Scope};
use placewatch::sim::{Fault, FaultKind, SECRET};

use crate::support::{Server as OtherServer, reply};
use crate::*;

async fn refusal(source: &Source) -> cloud::Error {
    cloud::connect(source).unwrap().load(&Need::Everything, &|| ()).await.unwrap_err()
}

async fn examined(source: &Source) -> Vec<Step> {
    cloud::connect(source).unwrap().examine().await
}

#[tokio::test]
async fn each_kind_of_credential_logs_in_once_and_takes_its_project_from_the_token() {
    let sim = serve(small_cloud()).await;
    let mut by_password = sim.source("cloud");
    let Credential::Password { scope, .. } = login_of(&mut by_password).credential.clone() else { panic!() };
    let token = Credential::Token { token: sim.edit(|state| state.issue_token()).into(), scope };
    for source in [by_password, sim.application_source("cloud"), sim.source_by("cloud", token)] {
        sim.forget();
        let estate = loaded_for(&source, Need::Everything).await.estate().unwrap();
        assert!(estate.is_complete() && estate.account.admin);
        assert_eq!(estate.nova().unwrap().project_name(estate.account.project.as_ref().unwrap()), "admin");
        assert_eq!(requests_to(&sim, "auth/tokens"), 1);
    }
}

#[tokio::test]
async fn a_revoked_token_is_replaced_by_one_login() {
    let sim = serve(small_cloud()).await;
    let client = loaded(&sim).await;
    sim.edit(|state| state.expire_tokens());
    assert!(client.read_for_guards(&[id_of(&sim, "db-1")], Refresh::WithAllHosts).await.unwrap().estate.is_complete());
    assert_eq!(sim.edit(|state| state.logins), 2);
}

#[tokio::test]
async fn a_token_is_renewed_before_it_expires() {
    let mut state = small_cloud();
    state.token_life = SignedDuration::from_secs(2);
    let sim = serve(state).await;
    let client = loaded(&sim).await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    sim.forget();
    client.poll().await.unwrap();
    assert!(sim.requests()[0].path.ends_with("auth/tokens"));
}

#[tokio::test]
async fn a_wrong_password_is_sent_once() {
    let sim = serve(small_cloud()).await;
    let client = loaded(&sim).await;
    sim.edit(|state| (state.secret = "changed".into(), state.expire_tokens()));
    for _ in 0..3 {
        let error = client.poll().await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Login);
        assert_eq!(*error.cause, Cause::LoginRefused { server: address(&sim), credential: CredentialKind::Password });
        client.sweep(QUARTER_HOUR).await.unwrap_err();
        client.load(&Need::Everything, &|| ()).await.unwrap_err();
    }
    assert_eq!(sim.edit(|state| state.failed_logins), 1);
}

#[tokio::test]
async fn a_service_that_refuses_good_tokens_is_not_a_wrong_password() {
    let sim = serve(small_cloud()).await;
    let client = loaded(&sim).await;
    sim.inject(Fault::new(FaultKind::status(401)).on("/compute"));
    assert_eq!(client.poll().await.unwrap_err().status(), Some(401));
    sim.heal();
    assert!(after(INTERVAL, &client).await.is_complete());
}

#[tokio::test]
async fn a_server_that_echoes_a_secret_does_not_get_it_shown() {
    let sim = serve(small_cloud()).await;
    sim.inject(Fault::new(FaultKind::Status(500, format!("bad password {SECRET}\x1b[2J"))).on("auth/tokens"));
    let body = ErrorBody::Message("bad password ***\u{fffd}[2J".into());
    assert_eq!(refusal(&sim.source("cloud")).await.body(), Some(&body));
}

#[tokio::test]
async fn a_region_or_interface_that_the_catalog_lacks_is_named() {
    let sim = serve(small_cloud()).await;
    let mut source = sim.source("cloud");
    login_of(&mut source).interface = "pubic".into();
    let (service, known) = ("compute", vec!["internal".into(), "public".into()]);
    let Cause::Settings(SettingsProblem::NoSuchInterface { wanted, known: listed, .. }) = *refusal(&source).await.cause
    else {
        panic!()
    };
    assert_eq!((wanted.as_str(), listed.into_iter().sorted().collect_vec()), ("pubic", known));
    login_of(&mut source).region = Some("regionone".into());
    let (wanted, known) = ("regionone".into(), vec!["RegionOne".into()]);
    assert_eq!(refusal(&source).await, SettingsProblem::NoSuchRegion { service, wanted, known }.into());
}

#[tokio::test]
async fn a_login_without_a_project_says_what_to_set() {
    let sim = serve(small_cloud()).await;
    let mut source = sim.source("cloud");
    let Credential::Password { scope, .. } = &mut login_of(&mut source).credential else { panic!() };
    *scope = Scope::System;
    assert_eq!(refusal(&source).await, SettingsProblem::NoProject.into());
}

#[tokio::test]
async fn through_a_tunnel_nothing_goes_to_the_hosts_in_the_catalog_or_in_links() {
    let other_server = OtherServer::start(|_| reply(500, "")).await;
    let mut state = small_cloud();
    state.page_limit = 2;
    state.catalog_origin = Some(other_server.url.origin().ascii_serialization());
    let sim = serve(state).await;
    let next = other_server.url.to_string();
    let redirect = move |body: &mut serde_json::Value| {
        if let Some(href) = body.pointer_mut("/servers_links/0/href") {
            *href = format!("{next}?{}", href.as_str().unwrap().split_once('?').unwrap().1).into();
        }
    };
    sim.inject(Fault::new(FaultKind::rewrite(redirect)).on("servers/detail"));
    let mut source = sim.source("cloud");
    login_of(&mut source).endpoints =
        ["compute", "placement"].map(|name| (name.into(), sim.url(&format!("/{name}")))).into();
    let estate = loaded_for(&source, Need::Everything).await.estate().unwrap();
    assert!(estate.is_complete() && estate.machines.len() == 4);
    assert!(other_server.asked().is_empty());
}

#[tokio::test]
async fn the_doctor_goes_step_by_step_and_stops_at_a_failure() {
    let sim = serve(small_cloud()).await;
    let not_good = |steps: &[Step]| {
        steps
            .iter()
            .filter(|step| step.health() != Health::Good)
            .map(|step| (<&str>::from(step.check), step.health()))
            .collect_vec()
    };
    let mut source = sim.source("cloud");
    login_of(&mut source).scheduler = Some(Default::default());
    let steps = examined(&source).await;
    let names = steps.iter().map(|step| <&str>::from(step.check)).collect_vec();
    assert_eq!(names, ["reach", "TLS", "clock", "login", "Nova", "role", "Placement", "Glance", "checks"]);
    assert_eq!(not_good(&steps), []);

    let steps = examined(&sim.source_as("cloud", "member", "web")).await;
    assert_eq!(not_good(&steps), [("role", Health::Limited), ("checks", Health::Limited)]);

    sim.edit(|state| (state.microversion, state.has_placement) = (87, false));
    let steps = examined(&source).await;
    assert_eq!(not_good(&steps), [("Nova", Health::Limited), ("Placement", Health::Failed)]);
    assert_eq!(steps.last().unwrap().result, Err(SettingsProblem::NoEndpoint { service: "placement" }.into()));

    sim.edit(|state| state.secret = "changed".into());
    let steps = examined(&source).await;
    assert_eq!((steps.len(), not_good(&steps)), (4, vec![("login", Health::Failed)]));
}
