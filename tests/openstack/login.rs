//! Keystone, the catalog, and the doctor.

use itertools::Itertools;
use jiff::SignedDuration;
use placewatch::cloud::Refresh;
use placewatch::cloud::{ErrorKind, Health, Step};
use placewatch::config::{Credential, Scope};
use placewatch::sim::{Fault, FaultKind, SECRET};

use crate::support::{Server as Bystander, reply};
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
        assert_says(&error.message, "refused the login; check the user, password");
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
    let message = refusal(&sim.source("cloud")).await.message;
    assert!(message.contains("500") && !message.contains(SECRET) && !message.contains('\x1b'), "{message}");
}

#[tokio::test]
async fn a_region_or_interface_that_the_catalog_lacks_is_named() {
    let sim = serve(small_cloud()).await;
    let mut source = sim.source("cloud");
    login_of(&mut source).interface = "pubic".into();
    assert_says(&refusal(&source).await.message, "no interface named 'pubic'; did you mean public?");
    login_of(&mut source).region = Some("regionone".into());
    assert_says(&refusal(&source).await.message, "no region named 'regionone'; did you mean RegionOne?");
}

#[tokio::test]
async fn a_login_without_a_project_says_what_to_set() {
    let sim = serve(small_cloud()).await;
    let mut source = sim.source("cloud");
    let Credential::Password { scope, .. } = &mut login_of(&mut source).credential else { panic!() };
    *scope = Scope::System;
    assert_says(&refusal(&source).await.message, "set project_name");
}

#[tokio::test]
async fn through_a_tunnel_nothing_goes_to_the_hosts_in_the_catalog_or_in_links() {
    let bystander = Bystander::start(|_| reply(500, "")).await;
    let mut state = small_cloud();
    state.page_limit = 2;
    state.catalog_origin = Some(bystander.url.origin().ascii_serialization());
    let sim = serve(state).await;
    let next = bystander.url.to_string();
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
    assert!(bystander.asked().is_empty());
}

#[tokio::test]
async fn the_doctor_goes_step_by_step_and_stops_at_a_failure() {
    let sim = serve(small_cloud()).await;
    let unwell = |steps: &[Step]| {
        steps.iter().filter(|step| step.health != Health::Good).map(|step| (step.name, step.health)).collect_vec()
    };
    let mut source = sim.source("cloud");
    login_of(&mut source).scheduler = Some(Default::default());
    let steps = examined(&source).await;
    let names = steps.iter().map(|step| step.name).collect_vec();
    assert_eq!(names, ["reach", "TLS", "clock", "login", "Nova", "role", "Placement", "checks"]);
    assert_eq!(unwell(&steps), []);

    let steps = examined(&sim.source_as("cloud", "member", "web")).await;
    assert_eq!(unwell(&steps), [("role", Health::Limited), ("checks", Health::Limited)]);

    sim.edit(|state| (state.microversion, state.has_placement) = (87, false));
    let steps = examined(&source).await;
    assert_eq!(unwell(&steps), [("Nova", Health::Limited), ("Placement", Health::Failed)]);
    assert_says(steps.last().unwrap().mend.as_ref().unwrap(), "[openstack.endpoints]");

    sim.edit(|state| state.secret = "changed".into());
    let steps = examined(&source).await;
    assert_eq!((steps.len(), unwell(&steps)), (4, vec![("login", Health::Failed)]));
}
