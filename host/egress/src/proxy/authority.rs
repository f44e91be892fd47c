//! The certificate authority with which the proxy ends TLS. Its key is made on first need and never leaves this process's
//! memory, and only containers are told to trust it.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;

static AUTHORITY: LazyLock<CertifiedIssuer<'static, KeyPair>> =
    LazyLock::new(|| new_authority().expect("the system gives random numbers"));

/// The authority's certificate, as PEM.
pub fn authority_certificate() -> String {
    AUTHORITY.pem()
}

fn new_authority() -> Result<CertifiedIssuer<'static, KeyPair>> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "Cordon's proxy");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    Ok(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?)
}

/// The TLS settings of a server with these names or addresses.
pub fn server_for(names: Vec<String>) -> Result<Arc<ServerConfig>> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name.push(DnType::CommonName, "A secret's host, through Cordon");
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // Python refuses a certificate without it, from 3.13 on.
    params.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    let certificate = params.signed_by(&key, &AUTHORITY)?;
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let builder = ServerConfig::builder_with_provider(Arc::new(crate::clients::tls_provider()));
    let builder = builder.with_safe_default_protocol_versions()?.with_no_client_auth();
    let mut config = builder.with_single_cert(vec![certificate.into()], key)?;
    config.alpn_protocols = vec![b"http/1.1".into()];
    // These settings serve one connection, so no later one could resume its session.
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config))
}
