//! Certificates, proxies and addresses.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use placewatch::cloud::{
    self, Cause, Check, ConnectFailure, Health, Heard, Need, Observation, PemProblem, SettingsProblem, Step, TlsProblem,
};
use placewatch::config::{ClientCertificate, Login, Network, Proxy, Source, Trust};
use placewatch::sim::maas::PASSWORD;
use placewatch::sim::{Fault, FaultKind, SECRET};
use rcgen::{BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use crate::small;
use crate::support::{Server, maas_client, maas_source, replay_maas, reply};

struct Lab {
    folder: TempDir,
    authority: CertifiedIssuer<'static, KeyPair>,
    maas: Server,
}

fn params(name: &str, is_ca: bool) -> CertificateParams {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.distinguished_name.push(rcgen::DnType::CommonName, name);
    params.is_ca = if is_ca { IsCa::Ca(BasicConstraints::Unconstrained) } else { IsCa::NoCa };
    params
}

fn self_signed(params: CertificateParams) -> (Certificate, KeyPair) {
    let key = KeyPair::generate().unwrap();
    (params.self_signed(&key).unwrap(), key)
}

async fn replayed() -> Server {
    Server::start(|asked| replay_maas("admin", asked)).await
}

async fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

impl Lab {
    async fn new() -> Lab {
        let authority = CertifiedIssuer::self_signed(params("ca.test", true), KeyPair::generate().unwrap()).unwrap();
        Lab { folder: TempDir::new().unwrap(), authority, maas: replayed().await }
    }

    fn file(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        path
    }

    fn issue(&self, params: CertificateParams) -> (Certificate, KeyPair) {
        let key = KeyPair::generate().unwrap();
        (params.signed_by(&key, &self.authority).unwrap(), key)
    }

    fn trusting(&self, pem: &str) -> Trust {
        Trust::Authority(self.file("ca.pem", pem))
    }

    /// Puts TLS in front of the replayed MAAS.
    async fn serve(&self, identity: &(Certificate, KeyPair), wants_client: bool) -> Url {
        self.serve_before(self.maas.url.port().unwrap(), identity, wants_client).await
    }

    async fn serve_before(&self, behind: u16, (certificate, key): &(Certificate, KeyPair), wants_client: bool) -> Url {
        #[allow(deprecated, reason = "the provider that the program uses")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder =
            rustls::ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
        let mut roots = rustls::RootCertStore::empty();
        roots.add(self.authority.der().clone()).unwrap();
        let verifier = match wants_client {
            true => WebPkiClientVerifier::builder_with_provider(roots.into(), provider).build().unwrap(),
            false => WebPkiClientVerifier::no_client_auth(),
        };
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let config =
            builder.unwrap().with_client_cert_verifier(verifier).with_single_cert(vec![certificate.der().clone()], key);
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
        let (listener, port) = listen().await;
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let handshake = acceptor.accept(stream).into_fallible();
                tokio::spawn(async move {
                    match handshake.await {
                        Ok(mut stream) => {
                            copy_bidirectional(&mut stream, &mut TcpStream::connect(("127.0.0.1", behind)).await?)
                                .await
                                .map(drop)
                        }
                        // Closing with unread data would reset the connection before the alert is read.
                        Err((_, mut stream)) => stream.read_to_end(&mut Vec::new()).await.map(drop),
                    }
                });
            }
        });
        format!("https://127.0.0.1:{port}").parse().unwrap()
    }
}

fn source(url: &Url, edit: impl FnOnce(&mut Network)) -> Source {
    let mut source = maas_source(url);
    edit(&mut source.network);
    source
}

/// The first of doctor's steps that is not good.
async fn failure(url: &Url, edit: impl FnOnce(&mut Network)) -> Option<Step> {
    maas_client(&source(url, edit)).examine().await.into_iter().find(|step| step.health() != Health::Good)
}

/// The check that failed, and why.
#[track_caller]
fn cause(step: Option<Step>) -> (Check, Cause) {
    let step = step.unwrap();
    (step.check, *step.result.unwrap_err().cause)
}

#[track_caller]
fn tls_problem(step: Option<Step>) -> TlsProblem {
    match cause(step) {
        (Check::Tls, Cause::Tls { problem, .. }) => problem,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn a_private_ca_is_trusted_only_when_given() {
    let lab = Lab::new().await;
    let url = lab.serve(&lab.issue(params("127.0.0.1", false)), false).await;
    assert_eq!(tls_problem(failure(&url, |_| ()).await), TlsProblem::Untrusted);
    assert!(lab.maas.asked().is_empty());
    let as_saved_on_windows = format!("\u{feff}{}", lab.authority.pem().replace('\n', "\r\n"));
    for pem in [lab.authority.pem(), as_saved_on_windows] {
        assert_eq!(failure(&url, |network| network.trust = lab.trusting(&pem)).await, None);
    }
    let unverified = failure(&url, |network| network.trust = Trust::Anyone).await.unwrap();
    assert_eq!(unverified.result, Ok(Observation::TlsNotVerified));
}

#[tokio::test]
async fn a_self_signed_certificate_can_be_its_own_ca() {
    let lab = Lab::new().await;
    for marked_as_ca in [true, false] {
        let [own, lookalike] = [(); 2].map(|()| self_signed(params("127.0.0.1", marked_as_ca)));
        let url = lab.serve(&own, false).await;
        assert_eq!(failure(&url, |network| network.trust = lab.trusting(&own.0.pem())).await, None);
        assert_eq!(
            tls_problem(failure(&url, |it| it.trust = lab.trusting(&lookalike.0.pem())).await),
            TlsProblem::Untrusted
        );
    }
}

#[tokio::test]
async fn a_trusted_certificate_must_still_have_the_name_and_be_in_date() {
    let lab = Lab::new().await;
    for is_ca in [true, false] {
        let mut expired = params("127.0.0.1", is_ca);
        expired.not_after = rcgen::date_time_ymd(2020, 1, 1);
        for (params, problem) in [
            (params("maas.test", is_ca), TlsProblem::WrongName(vec!["maas.test".into()])),
            (expired, TlsProblem::Expired),
        ] {
            let pair = self_signed(params);
            let url = lab.serve(&pair, false).await;
            assert_eq!(
                tls_problem(failure(&url, |network| network.trust = lab.trusting(&pair.0.pem())).await),
                problem
            );
        }
    }
}

#[tokio::test]
async fn a_client_certificate_comes_from_two_files_or_one() {
    let lab = Lab::new().await;
    let url = lab.serve(&lab.issue(params("127.0.0.1", false)), true).await;
    let (certificate, key) = lab.issue(params("operator.test", false));
    let (certificate, key) = (certificate.pem(), key.serialize_pem());
    let with = |client_certificate| {
        let trust = lab.trusting(&lab.authority.pem());
        failure(&url, |network| (network.trust, network.client_certificate) = (trust, client_certificate))
    };
    assert_eq!(tls_problem(with(None).await), TlsProblem::ClientCertificateNeeded);
    let apart = ClientCertificate { certificate: lab.file("c.pem", &certificate), key: Some(lab.file("k.pem", &key)) };
    assert_eq!(with(Some(apart)).await, None);
    let together = ClientCertificate { certificate: lab.file("both.pem", &(key + &certificate)), key: None };
    assert_eq!(with(Some(together)).await, None);
}

#[tokio::test]
async fn an_unusable_file_is_named_and_not_quoted() {
    let lab = Lab::new().await;
    let refusal = |edit: &dyn Fn(&mut Network)| cloud::connect(&source(&lab.maas.url, edit)).err().unwrap();
    let unusable = |name, problem| SettingsProblem::BadPemFile { path: lab.folder.path().join(name), problem }.into();
    assert_eq!(
        refusal(&|network| network.trust = lab.trusting("hunter2")),
        unusable("ca.pem", PemProblem::NoCertificate)
    );
    let certificate = lab.file("c.pem", &lab.authority.pem());
    for (key, problem) in [
        ("-----BEGIN PRIVATE KEY-----\nhunter2".to_owned(), PemProblem::DamagedKey),
        (KeyPair::generate().unwrap().serialize_pem(), PemProblem::WrongKey),
    ] {
        let client = ClientCertificate { certificate: certificate.clone(), key: Some(lab.file("k.pem", &key)) };
        let error = refusal(&|network| network.client_certificate = Some(client.clone()));
        assert_eq!(error, unusable("k.pem", problem));
    }
}

#[tokio::test]
async fn a_wrong_address_says_what_is_wrong_with_it() {
    let maas = replayed().await;
    let https = maas.url.as_str().replace("http:", "https:").parse().unwrap();
    assert_eq!(tls_problem(failure(&https, |_| ()).await), TlsProblem::NotTls);

    let other = Server::start(|_| reply(404, "<html>")).await;
    assert!(matches!(cause(failure(&other.url, |_| ()).await), (Check::Version, Cause::NoMaasApi { .. })));
    assert!(other.asked().iter().all(|asked| !asked.headers.contains_key("authorization")));

    // Bound and not listening, so that the port stays ours and refuses.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = closed.local_addr().unwrap().to_string();
    let refused = |server: &str, proxy: Option<&str>| {
        let reason = ConnectFailure::Other("connection refused".into());
        (Check::Reach, Cause::Unreachable { server: server.into(), proxy: proxy.map(Into::into), reason })
    };
    assert_eq!(cause(failure(&format!("http://{address}").parse().unwrap(), |_| ()).await), refused(&address, None));
    let proxy = Proxy::Through(format!("http://me:hunter2@{address}").into());
    let step = failure(&maas.url, |network| network.proxy = proxy).await;
    assert!(!format!("{step:?}").contains("hunter2"));
    assert_eq!(cause(step), refused(maas.url.authority(), Some(&address)));
}

#[tokio::test]
async fn an_http_proxy_carries_the_requests() {
    let maas = replayed().await;
    let origin = maas.url.origin().ascii_serialization();
    let proxy = Server::start(move |asked| {
        let path = asked.path.strip_prefix(&origin).unwrap().to_owned();
        replay_maas("admin", &crate::support::Asked { path, ..asked.clone() })
    });
    let proxy = proxy.await;
    let through = Proxy::Through(proxy.url.as_str().replace("//", "//me:hunter2@").into());
    assert_eq!(failure(&maas.url, |network| network.proxy = through).await, None);
    assert!(maas.asked().is_empty() && proxy.asked()[0].headers.contains_key("proxy-authorization"));
}

/// A proxy that takes maas.test to this port.
async fn socks_proxy(behind: u16) -> Proxy {
    let (listener, port) = listen().await;
    let relay = async move |mut stream: TcpStream| {
        let mut request = [0; 16];
        stream.read_exact(&mut request[..3]).await?;
        stream.write_all(&[5, 0]).await?;
        stream.read_exact(&mut request).await?;
        assert_eq!(&request[5..14], b"maas.test");
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
        copy_bidirectional(&mut stream, &mut TcpStream::connect(("127.0.0.1", behind)).await?).await
    };
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(async move { relay(stream).await });
        }
    });
    Proxy::Through(format!("socks5h://127.0.0.1:{port}").into())
}

#[tokio::test]
async fn the_websocket_uses_the_proxy_and_the_ca() {
    let (lab, sim) = (Lab::new().await, small().await);
    let tls = lab.serve_before(sim.url("/").port().unwrap(), &lab.issue(params("maas.test", false)), false).await;
    let mut source = sim.source_with_password("dc1", "admin");
    let Login::Maas(login) = &mut source.login else { unreachable!() };
    login.api = "https://maas.test:5443/MAAS/api/2.0/".parse().unwrap();
    (source.network.proxy, source.network.trust) =
        (socks_proxy(tls.port().unwrap()).await, lab.trusting(&lab.authority.pem()));
    let steps = maas_client(&source).examine().await;
    assert!(steps.iter().any(|step| step.result == Ok(Observation::WebsocketWorks { machines: 6 })), "{steps:?}");
}

#[tokio::test]
async fn a_socks_proxy_resolves_the_name() {
    let maas = replayed().await;
    let through = socks_proxy(maas.url.port().unwrap()).await;
    let source = source(&"http://maas.test:5240".parse().unwrap(), |network| network.proxy = through);
    let steps = maas_client(&source).examine().await;
    let failures: Vec<_> = steps.iter().filter(|step| step.health() != Health::Good).map(|step| &step.result).collect();
    assert_eq!(failures, [&Ok(Observation::NoTls)]);
}

#[tokio::test]
async fn an_ipv6_address_works() {
    let Ok(listener) = TcpListener::bind("[::1]:0").await else { return eprintln!("skipped: no IPv6 loopback") };
    let maas = Server::on(listener, |asked| replay_maas("admin", asked));
    assert_eq!(failure(&maas.url, |_| ()).await, None);
}

#[tokio::test]
async fn the_log_traces_requests_without_secrets() {
    let (sim, log) = (small().await, tempfile::NamedTempFile::new().unwrap());
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    // Global, because other tests' threads would otherwise switch these events off.
    subscriber.with_writer(Mutex::new(log.reopen().unwrap())).init();
    sim.inject(Fault::new(FaultKind::Status(200, format!("{SECRET:?}"))).on("zones/").times(1));
    sim.inject(Fault::new(FaultKind::Status(401, SECRET.into())).on("tags/"));
    let client = maas_client(&sim.source_with_password("dc1", "admin"));
    for _ in 0..2 {
        assert!(client.load(&Need::Everything, &|| ()).await.is_err());
    }
    // An edit of a VM host pushes its private key.
    let on_heard = |heard| match heard {
        Heard::Opened => sim.edit(|state| state.hosts[0].cores += 1),
        Heard::Change => sim.edit(|state| state.close_websockets()),
    };
    client.listen(crate::INTERVAL, &on_heard).await.unwrap();
    let log = String::from_utf8_lossy(&std::fs::read(log.path()).unwrap()).into_owned();
    assert!(log.contains("/MAAS/api/2.0/tags/: 401") && log.contains("/MAAS/ws?csrftoken=***: 101"));
    assert!([SECRET, PASSWORD, "simSession", "simCsrfToken"].iter().all(|secret| !log.contains(secret)));
}
