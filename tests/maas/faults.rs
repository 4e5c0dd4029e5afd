//! A server, or a proxy before it, that misbehaves.

use placewatch::cloud::Refresh;
use std::time::Duration;

use axum::body::Body;
use placewatch::cloud::{ErrorKind, Health, Need, WriteError};
use placewatch::estate::Missing;
use placewatch::estate::Phase;
use placewatch::sim::{Fault, FaultKind, SECRET};
use serde_json::{Value, json};

use crate::support::{Server, maas_client, maas_source, replay_maas, reply};
use crate::{loaded, loaded_for, names, pass, release, small};

fn status(code: u16) -> ErrorKind {
    ErrorKind::Status { code, retry_after: None }
}

#[tokio::test]
async fn each_fault_is_named_and_the_change_behind_it_is_not_lost() {
    let throttled = ErrorKind::Status { code: 429, retry_after: Some(Duration::from_secs(7)) };
    let cases = [
        (FaultKind::Reset, ErrorKind::Interrupted, "cut off"),
        (FaultKind::CutOff, ErrorKind::Interrupted, "cut off"),
        (FaultKind::Status(200, "[{\"system_id\": ".into()), ErrorKind::Interrupted, "cut off"),
        (FaultKind::Status(200, "{}".into()), ErrorKind::Reply, "expected a list"),
        (FaultKind::ProxyPage(200), ErrorKind::Reply, "it is a web page"),
        (FaultKind::ProxyPage(502), status(502), "502 Bad Gateway with a web page"),
        (FaultKind::Throttle(7), throttled, "429 Too Many Requests"),
        (FaultKind::Status(500, format!("\u{1b}[2Jbad {SECRET}")), status(500), "[2Jbad ***"),
        (FaultKind::Status(401, format!("Expected signature base string: &{SECRET}")), ErrorKind::Login, "API key"),
    ];
    for (effect, kind, words) in cases {
        let sim = small().await;
        let client = loaded(&sim).await;
        sim.edit(|state| state.allocate("idle", "juju"));
        sim.inject(Fault::new(effect).on("machines/?id=").times(1));
        let error = client.poll().await.unwrap_err();
        assert!(error.kind == kind && error.message.contains(words), "{error:?}");
        assert!(!error.message.contains(SECRET) && !error.message.contains('\u{1b}'), "{error:?}");
        assert_eq!(client.estate().unwrap().machines.len(), 6);
        client.poll().await.unwrap();
        assert_eq!(client.estate().unwrap().machine("idle01").unwrap().phase, Phase::Allocated);
    }
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let sim = small().await;
    let mut source = sim.source("dc1");
    source.network.timeout = Duration::from_millis(400);
    sim.inject(Fault::new(FaultKind::Hang));
    let error = maas_client(&source).load(&Need::Everything, &|| ()).await.unwrap_err();
    assert!(error.kind == ErrorKind::Interrupted && error.message.contains("timed out after 400ms"), "{error:?}");
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    let (sim, elsewhere) = (small().await, Server::start(|_| reply(200, "[]")).await);
    sim.inject(Fault::new(FaultKind::Redirect(elsewhere.url.to_string())).on("whoami"));
    let error = maas_client(&sim.source("dc1")).load(&Need::Everything, &|| ()).await.unwrap_err();
    assert!(error.message.contains(&format!("to {}; redirects are not followed", elsewhere.url)), "{error}");
    assert!(elsewhere.asked().is_empty());
}

#[tokio::test]
async fn a_write_is_sent_once_whatever_becomes_of_the_reply() {
    for effect in [
        FaultKind::LoseReply,
        FaultKind::CutOff,
        FaultKind::ActThenFail(504),
        FaultKind::ProxyPage(200),
        FaultKind::Reset,
    ] {
        let sim = small().await;
        let client = loaded(&sim).await;
        sim.inject(Fault::new(effect).on("op=release"));
        assert!(matches!(client.write(&release("busy01", None)).await, Err(WriteError::Unknown(_))));
        assert_eq!(sim.writes().len(), 1);
    }
}

#[tokio::test]
async fn null_missing_and_unknown_fields_are_tolerated() {
    let sim = small().await;
    let fields = "zone pool owner domain tag_names interface_set blockdevice_set cpu_count locked power_state novel";
    for value in [None, Some(Value::Null)] {
        for field in fields.split(' ') {
            sim.inject(Fault::new(FaultKind::field("busy01", field, value.clone())));
            let estate = loaded_for(&sim.source("dc1"), Need::Machines(vec!["busy01".into()])).await.estate().unwrap();
            assert!(estate.gaps.is_empty() && names(&estate) == ["busy"], "{field}: {:?}", estate.gaps);
            sim.heal();
        }
    }
}

#[tokio::test]
async fn an_odd_machine_is_a_gap_until_it_mends_and_never_passes_for_gone() {
    let sim = small().await;
    sim.inject(Fault::new(FaultKind::field("busy01", "cpu_count", Some(json!("many")))).on("machines/"));
    let client = loaded(&sim).await;
    let estate = client.estate().unwrap();
    assert_eq!(
        estate.gaps,
        [Missing::Machines.gap("cannot read 1 machine (busy01): invalid type: string, expected u64")]
    );
    assert_eq!(estate.machines.len(), 5);
    assert!(
        client.read_for_guards(&["busy01".into()], Refresh::WithAllHosts).await.is_err()
            && client.read_machine(&"busy01".into()).await.is_err()
    );
    sim.heal();
    pass(&*client, 120).await;
    assert!(client.estate().unwrap().is_complete() && client.estate().unwrap().machines.len() == 6);

    sim.inject(Fault::new(FaultKind::field("busy01", "system_id", None)));
    assert!(client.read_for_guards(&["busy01".into()], Refresh::WithAllHosts).await.is_err());
    sim.heal();
    sim.inject(Fault::new(FaultKind::ProxyPage(404)).on("machines/"));
    assert!(client.read_machine(&"idle01".into()).await.is_err());
}

#[tokio::test]
async fn a_list_that_fails_leaves_the_rest_working() {
    let sim = small().await;
    sim.inject(Fault::new(FaultKind::status(500)).on("spaces/"));
    sim.inject(Fault::new(FaultKind::status(403)).on("boot-resources/"));
    let client = loaded(&sim).await;
    let estate = client.estate().unwrap();
    let maas = estate.maas().unwrap();
    assert!(maas.spaces.is_none() && maas.architectures.is_none() && maas.subnets.is_some());
    assert!(estate.gaps.len() == 1 && estate.gaps[0].starts_with("cannot read the spaces"), "{:?}", estate.gaps);
    sim.heal();
    pass(&*client, 60).await;
    assert!(client.estate().unwrap().is_complete());
}

#[tokio::test]
async fn a_chore_that_always_fails_does_not_stop_the_others() {
    let sim = small().await;
    let client = loaded(&sim).await;
    sim.inject(Fault::new(FaultKind::Reset).on("not_in_pool"));
    sim.edit(|state| state.remove("idle"));
    for _ in 0..60 {
        let _ = client.sweep(crate::INTERVAL).await;
    }
    assert!(client.estate().unwrap().machine("idle01").is_none());
}

#[tokio::test]
async fn a_part_of_the_sweep_that_keeps_failing_is_never_forgotten() {
    for path in ["not_in_pool", "machines/?id= id=idle01", "not_id", "zones/", "tags/"] {
        let sim = small().await;
        let client = loaded(&sim).await;
        sim.inject(Fault::new(FaultKind::Reset).on(path));
        let mut is_reported = Vec::new();
        for _ in 0..150 {
            is_reported.push(client.sweep(crate::INTERVAL).await.is_err() || !crate::missing(&*client).is_empty());
        }
        is_reported.dedup();
        assert_eq!(is_reported, [false, true], "{path}");
        sim.heal();
        pass(&*client, 30).await;
        assert_eq!(crate::missing(&*client), [], "{path}");
    }
}

#[tokio::test]
async fn a_proxys_404_for_the_list_of_vms_fails_the_poll() {
    let sim = small().await;
    let client = loaded(&sim).await;
    sim.inject(Fault::new(FaultKind::ProxyPage(404)).on("virtual-machines/"));
    assert_eq!(client.poll().await.unwrap_err().status(), Some(404));
}

#[tokio::test]
async fn escape_sequences_from_the_cloud_are_made_harmless() {
    let sim = small().await;
    sim.edit(|state| state.machine_mut("busy").unwrap().marks.insert("\u{1b}]0;x\u{7}".into(), "\u{9b}2J".into()));
    let estate = loaded(&sim).await.estate().unwrap();
    assert_eq!(estate.machine("busy01").unwrap().marks["\u{fffd}]0;x\u{fffd}"], "\u{fffd}2J");
}

#[tokio::test]
async fn a_reply_without_end_is_refused() {
    let endless = |start: &'static str, piece: String| {
        let pieces = std::iter::once(start.to_owned()).chain(std::iter::repeat(piece)).map(std::io::Result::Ok);
        reply(200, Body::from_stream(futures_util::stream::iter(pieces)))
    };
    for (start, piece, limit) in [("[\"", "x", "a record is over the limit of 16 MiB"), ("[", "{},", "200000 records")]
    {
        let server = Server::start(move |asked| match asked.path.ends_with("/zones/") {
            true => endless(start, piece.repeat(20_000)),
            false => replay_maas("admin", asked),
        });
        let error = maas_client(&maas_source(&server.await.url)).load(&Need::Everything, &|| ()).await.unwrap_err();
        assert!(error.kind == ErrorKind::Reply && error.message.contains(limit), "{error:?}");
    }
}

#[tokio::test]
async fn a_wrong_key_is_tried_once_and_doctor_says_so() {
    let sim = small().await;
    sim.edit(|state| state.secret = "the-true-secret".into());
    let client = maas_client(&sim.source("dc1"));
    assert_eq!(client.load(&Need::Everything, &|| ()).await.unwrap_err().kind, ErrorKind::Login);
    assert_eq!(sim.requests().iter().filter(|request| !request.path.ends_with("version/")).count(), 1);
    let steps = client.examine().await;
    let last = steps.last().unwrap();
    assert!(last.name == "login" && last.health == Health::Failed && last.mend.is_some());
    assert!(!format!("{steps:?}").contains("true-secret"));
}

#[tokio::test]
async fn requests_are_signed_by_the_servers_clock() {
    let ahead = jiff::Timestamp::now() + Duration::from_secs(3600);
    let date = jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&ahead).unwrap();
    let server = Server::start(move |asked| {
        let mut response = replay_maas("admin", asked);
        response.headers_mut().insert("date", date.parse().unwrap());
        response
    });
    let server = server.await;
    let steps = maas_client(&maas_source(&server.url)).examine().await;
    assert!(steps[2].health == Health::Limited && steps[2].found.ends_with("s behind the server's"), "{steps:?}");
    let header = server.asked().last().unwrap().headers["authorization"].to_str().unwrap().to_owned();
    let signed: i64 = header.split("oauth_timestamp=\"").nth(1).unwrap().split('"').next().unwrap().parse().unwrap();
    assert!(signed.abs_diff(ahead.as_second()) < 60);
}
