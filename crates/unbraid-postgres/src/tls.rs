//! Which certificates of a server are accepted.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature,
    verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::{Certificate, TbsCertificate};

pub(super) enum Trust {
    /// The connection is encrypted, but the server is not identified.
    Any,
    /// Those that are in this file, or are signed by one that is.
    File { path: PathBuf, checks_name: bool },
    /// Those that a public authority has signed for this host. Anybody can get one for some host, so
    /// the name is always checked.
    System,
}

impl Trust {
    pub(super) fn connector(self) -> Result<MakeRustlsConnect, String> {
        let roots = match self {
            Self::System => {
                // With two providers built in, rustls needs to be told which. One may have been chosen already.
                let _ = aws_lc_rs::default_provider().install_default();
                let (tls, _) = MakeRustlsConnect::with_native_certs().map_err(
                    |_| "this machine trusts no certificate; name a file by sslrootcert",
                )?;
                return Ok(tls);
            }
            Self::Any => None,
            Self::File { path, checks_name } => {
                Some(Roots::read(&path, checks_name).map_err(|why| {
                    format!("cannot use {} as sslrootcert: {why}", path.display())
                })?)
            }
        };
        let provider = Arc::new(aws_lc_rs::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { roots, algorithms }));
        Ok(MakeRustlsConnect::new(config.with_no_client_auth()))
    }
}

#[derive(Debug)]
struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    store: RootCertStore,
    checks_name: bool,
}

impl Roots {
    fn read(path: &Path, checks_name: bool) -> Result<Self, Box<dyn std::error::Error>> {
        let certificates = CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>()?;
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        if store.is_empty() {
            return Err("it holds no certificate in PEM format".into());
        }
        Ok(Self { certificates, store, checks_name })
    }
}

/// It differs from rustls' own where certificates that are made as PostgreSQL's manual shows would
/// fail: one may be its own authority, and may name its host only as its common name.
#[derive(Debug)]
struct Verifier {
    roots: Option<Roots>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let (parsed, fields) = (ParsedCertificate::try_from(certificate)?, fields(certificate)?);
        if roots.certificates.iter().any(|root| root.as_ref() == certificate.as_ref()) {
            check_dates(&fields, now)?;
        } else {
            let (store, algorithms) = (&roots.store, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                store,
                intermediates,
                now,
                algorithms,
            )?;
        }
        if roots.checks_name && !has_only_common_name(&fields, host) {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    /// By the key alone, since rustls does not parse a certificate of version 1.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = fields(certificate)?.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn fields(certificate: &CertificateDer<'_>) -> Result<TbsCertificate, CertificateError> {
    let parsed = Certificate::from_der(certificate.as_ref());
    parsed.map(|whole| whole.tbs_certificate).map_err(|_| CertificateError::BadEncoding)
}

fn check_dates(fields: &TbsCertificate, now: UnixTime) -> Result<(), CertificateError> {
    if now.as_secs() < fields.validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet)
    } else if now.as_secs() > fields.validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired)
    } else {
        Ok(())
    }
}

/// Whether it has no alternative names, and its common name is that of the host.
fn has_only_common_name(fields: &TbsCertificate, host: &ServerName<'_>) -> bool {
    let mut attributes = fields.subject.0.iter().flat_map(|part| part.0.iter());
    let name = attributes.find(|attribute| attribute.oid == COMMON_NAME);
    matches!(fields.get::<SubjectAltName>(), Ok(None))
        && name
            .is_some_and(|name| name.value.value().eq_ignore_ascii_case(host.to_str().as_bytes()))
}
