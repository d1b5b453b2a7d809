//! Whom a TLS client believes, and who it says it is.

use std::fs;
use std::path::{Path, PathBuf};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use serde::Deserialize;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::FetchError;

/// PEM files. They are read for each new client, so that renewed ones are picked up.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Trust {
    /// The authorities to believe, in place of the system's.
    pub ca: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

fn unusable<E: ToString>(path: &Path) -> impl FnOnce(E) -> FetchError {
    move |reason| FetchError::Pem { path: path.into(), reason: reason.to_string() }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, FetchError> {
    let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match all.map_err(unusable(path))? {
        all if all.is_empty() => Err(unusable(path)("it has no certificate")),
        all => Ok(all),
    }
}

impl Trust {
    pub fn for_rustls(&self) -> Result<ClientConfig, FetchError> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.roots()?);
        #[allow(deprecated, reason = "the other provider is far heavier to build")]
        let builder =
            ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
                .with_safe_default_protocol_versions()
                .expect("the provider has the default versions")
                .with_root_certificates(roots);
        match (&self.certificate, &self.key) {
            (None, None) => Ok(builder.with_no_client_auth()),
            (Some(chain), Some(key)) => {
                let secret = PrivateKeyDer::from_pem_file(key).map_err(unusable(key))?;
                builder.with_client_auth_cert(certificates(chain)?, secret).map_err(unusable(key))
            }
            (Some(path), None) | (None, Some(path)) => {
                Err(unusable(path)("give both `certificate` and `key`"))
            }
        }
    }

    pub(super) fn for_ureq(&self) -> Result<TlsConfig, FetchError> {
        let convert = |all: Vec<CertificateDer<'_>>| {
            Vec::from_iter(all.iter().map(|der| Certificate::from_der(der).to_owned()))
        };
        // This also refuses a key that does not fit its certificate, at which ureq would panic.
        let provider = self.for_rustls()?.crypto_provider().clone();
        let identity = self.certificate.as_ref().zip(self.key.as_ref()).map(|(chain, key)| {
            let secret = PrivateKey::from_pem(&fs::read(key).map_err(unusable(key))?);
            let secret = secret.map_err(unusable(key))?;
            Ok::<_, FetchError>(ClientCert::new_with_certs(&convert(certificates(chain)?), secret))
        });
        Ok(TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .root_certs(RootCerts::new_with_certs(&convert(self.roots()?)))
            .client_cert(identity.transpose()?)
            .build())
    }

    fn roots(&self) -> Result<Vec<CertificateDer<'static>>, FetchError> {
        let system = || Ok(rustls_native_certs::load_native_certs().certs);
        self.ca.as_deref().map_or_else(system, certificates)
    }
}
