//! A server, or a proxy before it, that misbehaves.

use std::time::Duration;

use axum::body::Body;
use placewatch::cloud::{
    Cause, Check, ErrorBody, ErrorKind, GapCause, List, Need, Observation, Refresh, ReplyProblem, Step, WriteError,
};
use placewatch::estate::{Phase, Text};
use placewatch::sim::{Fault, FaultKind, SECRET};
use serde_json::{Value, json};

use crate::support::{Server, maas_client, maas_source, replay_maas, reply};
use crate::{loaded, loaded_for, names, pass, release, small};

/// Each fault is tried on a server of its own, so the expected cause is made from that server's address.
type Expected = fn(Text) -> Cause;

fn status(server: Text, code: u16, body: ErrorBody) -> Cause {
    Cause::Status { server, code, retry_after: (code == 429).then_some(Duration::from_secs(7)), body }
}

fn bad_reply(server: Text, problem: ReplyProblem) -> Cause {
    Cause::BadReply { server, path: "/MAAS/api/2.0/machines/".into(), problem }
}

#[tokio::test]
async fn each_fault_is_named_and_the_change_behind_it_is_not_lost() {
    let cut_off: Expected = |server| Cause::CutOff { server, detail: None };
    let cases: [(FaultKind, Expected); _] = [
        (FaultKind::Reset, cut_off),
        (FaultKind::CutOff, cut_off),
        (FaultKind::Status(200, "[{\"system_id\": ".into()), cut_off),
        (FaultKind::Status(200, "{}".into()), |at| {
            bad_reply(at, ReplyProblem::Malformed("invalid type: map, expected a list".into()))
        }),
        (FaultKind::ProxyPage(200), |at| bad_reply(at, ReplyProblem::WebPage)),
        (FaultKind::ProxyPage(502), |at| status(at, 502, ErrorBody::WebPage)),
        (FaultKind::Throttle(7), |at| status(at, 429, ErrorBody::WebPage)),
        (FaultKind::Status(500, format!("\u{1b}[2Jbad {SECRET}")), |at| {
            status(at, 500, ErrorBody::Message("\u{fffd}[2Jbad ***".into()))
        }),
        (FaultKind::Status(401, format!("Expected signature base string: &{SECRET}")), |_| Cause::MaasKeyRefused),
    ];
    for (fault_kind, expected) in cases {
        let sim = small().await;
        let client = loaded(&sim).await;
        sim.edit(|state| state.allocate("idle", "juju"));
        sim.inject(Fault::new(fault_kind).on("machines/?id=").times(1));
        let mut cause = *client.poll().await.unwrap_err().cause;
        if let Cause::CutOff { detail, .. } = &mut cause {
            // It is the HTTP library's own words.
            *detail = None;
        }
        assert_eq!(cause, expected(sim.url("").authority().into()));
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
    assert!(matches!(*error.cause, Cause::TimedOut { after, .. } if after == source.network.timeout), "{error:?}");
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    let (sim, elsewhere) = (small().await, Server::start(|_| reply(200, "[]")).await);
    sim.inject(Fault::new(FaultKind::Redirect(elsewhere.url.to_string())).on("whoami"));
    let error = maas_client(&sim.source("dc1")).load(&Need::Everything, &|| ()).await.unwrap_err();
    assert_eq!(error.body(), Some(&ErrorBody::Redirect { to: elsewhere.url.as_str().into() }));
    assert!(elsewhere.asked().is_empty());
}

#[tokio::test]
async fn a_write_is_sent_once_whatever_becomes_of_the_reply() {
    for fault_kind in [
        FaultKind::LoseReply,
        FaultKind::CutOff,
        FaultKind::ActThenFail(504),
        FaultKind::ProxyPage(200),
        FaultKind::Reset,
    ] {
        let sim = small().await;
        let client = loaded(&sim).await;
        sim.inject(Fault::new(fault_kind).on("op=release"));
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
async fn an_undecodable_machine_is_a_gap_until_it_is_fixed_and_never_passes_for_gone() {
    let sim = small().await;
    sim.inject(Fault::new(FaultKind::field("busy01", "cpu_count", Some(json!("many")))).on("machines/"));
    let client = loaded(&sim).await;
    let estate = client.estate().unwrap();
    let (ids, reason) = (vec!["busy01".into()], "invalid type: string, expected u64".into());
    assert_eq!(estate.gaps, [GapCause::BadRecords { list: List::Machines, ids, reason }.into()]);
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
    let error: placewatch::cloud::Error =
        status(sim.url("").authority().into(), 500, ErrorBody::Message("simulated failure 500".into())).into();
    assert_eq!(estate.gaps, [GapCause::unread(List::Spaces, &error).into()]);
    sim.heal();
    pass(&*client, 60).await;
    assert!(client.estate().unwrap().is_complete());
}

#[tokio::test]
async fn a_sweep_request_that_always_fails_does_not_stop_the_others() {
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
    for (start, piece, limit) in [
        ("[\"", "x", ReplyProblem::RecordTooLarge { limit_mib: 16 }),
        ("[", "{},", ReplyProblem::TooManyRecords { limit: 200_000 }),
    ] {
        let server = Server::start(move |asked| match asked.path.ends_with("/zones/") {
            true => endless(start, piece.repeat(20_000)),
            false => replay_maas("admin", asked),
        });
        let error = maas_client(&maas_source(&server.await.url)).load(&Need::Everything, &|| ()).await.unwrap_err();
        assert!(matches!(&*error.cause, Cause::BadReply { problem, .. } if *problem == limit), "{error:?}");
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
    assert_eq!(steps.last(), Some(&Step { check: Check::Login, result: Err(Cause::MaasKeyRefused.into()) }));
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
    assert!(matches!(steps[2].result, Ok(Observation::ClockDiffers { seconds: 3540..=3600 })), "{steps:?}");
    let header = server.asked().last().unwrap().headers["authorization"].to_str().unwrap().to_owned();
    let signed: i64 = header.split("oauth_timestamp=\"").nth(1).unwrap().split('"').next().unwrap().parse().unwrap();
    assert!(signed.abs_diff(ahead.as_second()) < 60);
}
