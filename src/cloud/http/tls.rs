//! Which server certificates to trust, and the client certificate that we send.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::cloud::{Error, PemProblem, SettingsProblem, TlsProblem};
use crate::config::{self, ClientCertificate, Network, Trust};

const MAX_PEM_BYTES: usize = 4 << 20;

pub(super) fn settings(network: &Network) -> Result<ClientConfig, Error> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is small and builds anywhere")]
    let provider = Arc::new(ring::default_provider());
    let authorities = match &network.trust {
        Trust::System => Some(OnceLock::new()),
        Trust::Authority(path) => Some(OnceLock::from(Authorities::of(certificates(path)?))),
        Trust::Anyone => None,
    };
    let verifier = Verifier { authorities, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| SettingsProblem::CannotSetUp(error.to_string().into()))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let Some(ClientCertificate { certificate, key }) = &network.client_certificate else {
        return Ok(builder.with_no_client_auth());
    };
    let key = key.as_ref().unwrap_or(certificate);
    builder
        .with_client_auth_cert(certificates(certificate)?, private_key(key)?)
        .map_err(|_| unusable(key, PemProblem::WrongKey))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_slice_iter(read(path)?.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(found) if found.is_empty() => Err(unusable(path, PemProblem::NoCertificate)),
        Ok(found) => Ok(found),
        Err(_) => Err(unusable(path, PemProblem::DamagedCertificate)),
    }
}

fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, Error> {
    // The parser's own errors quote the file.
    PrivateKeyDer::from_pem_slice(read(path)?.as_bytes()).map_err(|error| match error {
        pem::Error::NoItemsFound => unusable(path, PemProblem::NoKey),
        _ => unusable(path, PemProblem::DamagedKey),
    })
}

fn read(path: &Path) -> Result<String, Error> {
    config::read_text(path, MAX_PEM_BYTES)
        .map_err(|error| SettingsProblem::UnreadableFile(error.to_string().into()).into())
}

fn unusable(path: &Path, problem: PemProblem) -> Error {
    SettingsProblem::BadPemFile { path: path.to_owned(), problem }.into()
}

pub(super) fn problem(error: &rustls::Error) -> TlsProblem {
    use CertificateError::*;
    use rustls::AlertDescription::{BadCertificate, CertificateRequired, UnknownCA};
    match error {
        rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature) => TlsProblem::Untrusted,
        rustls::Error::InvalidCertificate(ExpiredContext { .. } | Expired) => TlsProblem::Expired,
        rustls::Error::InvalidCertificate(NotValidYetContext { .. } | NotValidYet) => TlsProblem::NotValidYet,
        rustls::Error::InvalidCertificate(NotValidForNameContext { presented, .. }) => {
            // rustls gives each name as `DnsName("name")` or `IpAddress(address)`.
            let names = presented.iter().filter_map(|name| name.trim_end_matches(['"', ')']).rsplit(['"', '(']).next());
            TlsProblem::WrongName(names.map(Into::into).collect())
        }
        rustls::Error::AlertReceived(CertificateRequired | BadCertificate | UnknownCA) => {
            TlsProblem::ClientCertificateNeeded
        }
        rustls::Error::InvalidMessage(_) => TlsProblem::NotTls,
        other => TlsProblem::Other(other.to_string().into()),
    }
}

#[derive(Debug)]
struct Authorities {
    roots: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

impl Authorities {
    fn of(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Authorities { roots, certificates }
    }
}

#[derive(Debug)]
struct Verifier {
    /// `None` trusts anyone. The system's are read at the first handshake, so plain HTTP needs none.
    authorities: Option<OnceLock<Authorities>>,
    algorithms: WebPkiSupportedAlgorithms,
}

fn is_authority_as_server(error: &rustls::Error) -> bool {
    let rustls::Error::InvalidCertificate(CertificateError::Other(other)) = error else { return false };
    matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(authorities) = &self.authorities else { return Ok(ServerCertVerified::assertion()) };
        let trusted = authorities.get_or_init(|| Authorities::of(rustls_native_certs::load_native_certs().certs));
        let parsed = ParsedCertificate::try_from(certificate)?;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &trusted.roots,
            intermediates,
            now,
            self.algorithms.all,
        ) {
            // `openssl req -x509` marks its certificate as a CA. The dates have been checked by this point.
            Err(error) if is_authority_as_server(&error) => {
                if !trusted.certificates.contains(certificate) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
            }
            outcome => outcome?,
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
