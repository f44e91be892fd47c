//! OCI registries, in the CNCF's layout for Wasm artifacts: a config that describes the component, and one layer.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use cordon_policy::text;
use cordon_protocol::Digest;
use cordon_protocol::install::Login;
use cordon_protocol::manifest::Manifest;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures::StreamExt;
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde_json::json;

use super::download::{PackageDownload, TooLarge};
use super::http::{self, SILENCE};
use crate::origin::artifact::{Artifact, LATEST};
use crate::package::PackageFile;
use crate::signature;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const SIGNATURE: &str = "cordon.signature";
const VERSION: &str = "org.opencontainers.image.version";

/// The name with which a registry takes an identity token for a password.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

pub struct Published {
    pub tags: Vec<String>,
    pub digest: String,
}

/// What `docker login` or `podman login` stored. A helper needs the user's own environment, so clients call this.
pub fn login(artifact: &Artifact) -> Result<Option<Login>> {
    let server =
        if artifact.registry == "docker.io" { "https://index.docker.io/v1/" } else { &artifact.registry };
    let or_podman = |first| docker_credential::get_podman_credential(server).map_err(|_| first);
    match docker_credential::get_credential(server).or_else(or_podman) {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(Some(Login { user, password })),
        Ok(DockerCredential::IdentityToken(password)) => {
            Ok(Some(Login { user: TOKEN_USER.into(), password }))
        }
        Err(CredentialRetrievalError::CredentialDecodingError) => {
            bail!("Docker's login for {server} is damaged\n  store it again with: docker login {server}")
        }
        // A public repository needs none, and a private one will say so.
        Err(_) => Ok(None),
    }
}

struct Connection<'a> {
    artifact: &'a Artifact,
    client: Client,
    auth: RegistryAuth,
}

impl<'a> Connection<'a> {
    /// As with Docker, only this machine is asked without TLS.
    fn new(artifact: &'a Artifact, login: Option<Login>) -> Result<Self> {
        let url = url::Url::parse(&format!("http://{}", artifact.registry))?;
        let is_local = url.host_str().is_some_and(cordon_policy::is_loopback_name);
        cordon_egress::choose_tls_provider();
        let client = Client::try_from(ClientConfig {
            protocol: if is_local { ClientProtocol::Http } else { ClientProtocol::Https },
            connect_timeout: Some(SILENCE),
            read_timeout: Some(SILENCE * 4),
            user_agent: cordon_protocol::PRODUCT,
            ..ClientConfig::default()
        })?;
        let auth =
            login.map_or(RegistryAuth::Anonymous, |login| RegistryAuth::Basic(login.user, login.password));
        Ok(Self { artifact, client, auth })
    }

    fn tagged(&self, tag: &str) -> Reference {
        Reference::with_tag(self.artifact.registry.clone(), self.artifact.repository.clone(), tag.into())
    }

    async fn find_manifest(&self, tag: &str) -> Result<Option<OciImageManifest>> {
        match self.client.pull_image_manifest(&self.tagged(tag), &self.auth).await {
            Ok((manifest, _)) => Ok(Some(manifest)),
            // A repository that doesn't exist yet may be reported as private, and then the push tells.
            Err(error) if is_missing(&error) || is_denied(&error) => Ok(None),
            Err(error) => Err(self.explain(error)),
        }
    }

    fn explain(&self, error: OciDistributionError) -> anyhow::Error {
        let registry = &self.artifact.registry;
        match error {
            _ if is_denied(&error) => anyhow!(
                "{registry} doesn't let you in\n  check the name, and sign in with: docker login {registry}"
            ),
            _ if is_missing(&error) => {
                anyhow!("{registry} has no such repository, tag or digest\n  check the name")
            }
            OciDistributionError::RequestError(error) => {
                let why = http::describe(error);
                anyhow!("can't reach {registry}: {why}\n  check the name and your connection, and try again")
            }
            other => anyhow!(
                "{registry} can't be used: {}\n  try again, or ask whoever runs that registry",
                text::line(&other.to_string(), 400)
            ),
        }
    }
}

pub(super) async fn pull(artifact: &Artifact, login: Option<Login>, max: u64) -> Result<PackageDownload> {
    let connection = Connection::new(artifact, login)?;
    let Connection { client, auth, .. } = &connection;
    let tagged = connection.tagged(artifact.tag.as_deref().unwrap_or(LATEST));
    let reference = artifact.digest.clone().map_or(tagged.clone(), |digest| tagged.clone_with_digest(digest));
    let (manifest, revision) =
        client.pull_image_manifest(&reference, auth).await.map_err(|error| connection.explain(error))?;
    let layers: Vec<_> = manifest.layers.iter().filter(|layer| layer.media_type == LAYER_TYPE).collect();
    let [layer] = layers[..] else {
        bail!(
            "it is not a Wasm artifact, which has one layer of type {LAYER_TYPE}\n  publish it with: cordon ext publish"
        )
    };
    ensure!(layer.size as u64 <= max, TooLarge(max));
    let mut stream =
        client.pull_blob_stream(&reference, layer).await.map_err(|error| connection.explain(error))?;
    let mut file = Vec::new();
    while let Some(Ok(piece)) = stream.next().await {
        file.extend_from_slice(&piece);
        ensure!(file.len() as u64 <= max, TooLarge(max));
    }
    let received = file.len() as i64;
    let size = layer.size;
    ensure!(received >= size, "the download broke off after {received} of {size} bytes\n  try again");
    let digest = Digest::of(&file);
    ensure!(
        digest.to_string() == layer.digest,
        "its digest is {digest}, and its manifest says {}\n  the registry's copy is damaged or was changed; ask its author to publish it again",
        text::line(&layer.digest, 80)
    );
    let signature = signature_in(&manifest);
    Ok(PackageDownload { file, signature, reference: artifact.followed(), revision: Some(revision) })
}

/// An artifact with no tag gets its version's, which must be new, and `latest` unless that would go backwards.
pub async fn publish(
    artifact: &Artifact,
    component: &[u8],
    about: &Manifest,
    signature: Option<String>,
    force: bool,
) -> Result<Published> {
    ensure!(artifact.digest.is_none(), "a digest can't be published to\n  name a tag, or none");
    let connection = Connection::new(artifact, login(artifact)?)?;
    let Connection { client, auth, .. } = &connection;
    let (layers, config, manifest) = describe(component, about, signature)?;
    let mut tags = vec![artifact.tag.clone().unwrap_or(about.version.to_string().replace('+', "_"))];
    if artifact.tag.is_none() {
        let signer = |of: &OciImageManifest| signature::verify(component, &signature_in(of)?).ok();
        let differs = |old: OciImageManifest| {
            old.layers.first().is_none_or(|old| old.digest != manifest.layers[0].digest)
                || signer(&old).is_some_and(|old| Some(old) != signer(&manifest))
        };
        ensure!(
            force || !connection.find_manifest(&tags[0]).await?.is_some_and(differs),
            "another build or signer is there as version {}\n  raise `version` in cordon.toml, or pass --force",
            about.version
        );
        let latest = connection.find_manifest(LATEST).await?;
        let latest = latest.and_then(|old| old.annotations?.get(VERSION)?.parse::<semver::Version>().ok());
        let is_newest = latest.is_none_or(|latest| {
            latest <= about.version && (about.version.pre.is_empty() || !latest.pre.is_empty())
        });
        tags.extend(is_newest.then(|| LATEST.into()));
    }
    let first = connection.tagged(&tags[0]);
    let push = async {
        client.push(&first, &layers, config, auth, Some(manifest.clone())).await?;
        for tag in &tags[1..] {
            client.push_manifest(&connection.tagged(tag), &manifest.clone().into()).await?;
        }
        client.fetch_manifest_digest(&first, auth).await
    };
    Ok(Published { digest: push.await.map_err(|error| connection.explain(error))?, tags })
}

fn signature_in(manifest: &OciImageManifest) -> Option<String> {
    let encoded = manifest.annotations.as_ref()?.get(SIGNATURE)?;
    Some(String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded).unwrap_or_default()).into())
}

fn has_code(error: &OciDistributionError, statuses: &[u16], codes: &[OciErrorCode]) -> bool {
    match error {
        OciDistributionError::RegistryError { envelope, .. } => {
            envelope.errors.iter().any(|error| codes.contains(&error.code))
        }
        OciDistributionError::ServerError { code, .. } => statuses.contains(code),
        _ => false,
    }
}

fn is_denied(error: &OciDistributionError) -> bool {
    use OciDistributionError::{AuthenticationFailure, UnauthorizedError};
    matches!(error, UnauthorizedError { .. } | AuthenticationFailure(_))
        || has_code(error, &[401, 403], &[OciErrorCode::Unauthorized, OciErrorCode::Denied])
}

fn is_missing(error: &OciDistributionError) -> bool {
    use OciErrorCode::{BlobUnknown, ManifestUnknown, NameUnknown, NotFound};
    matches!(error, OciDistributionError::ImageManifestNotFoundError(_))
        || has_code(error, &[404], &[ManifestUnknown, NameUnknown, BlobUnknown, NotFound])
}

fn describe(
    component: &[u8],
    about: &Manifest,
    signature: Option<String>,
) -> Result<([ImageLayer; 1], Config, OciImageManifest)> {
    // Other clients save a layer under its title.
    let title = BTreeMap::from([("org.opencontainers.image.title".into(), format!("{}.wasm", about.name))]);
    let layers = [ImageLayer::new(component.to_vec(), LAYER_TYPE.into(), Some(title))];
    let (imports, exports) = PackageFile::parse(component)?.names().context("its imports can't be read")?;
    let config = json!({
        "created": jiff::Timestamp::now(),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [Digest::of(component)],
        "component": { "imports": imports, "exports": exports },
    });
    let config = Config::new(config.to_string().into_bytes(), CONFIG_TYPE.into(), None);
    let mut notes = BTreeMap::from([(VERSION.into(), about.version.to_string())]);
    notes.insert("org.opencontainers.image.description".into(), text::line(&about.description, 1000));
    // The library would write a line break as it is, which JSON doesn't allow.
    notes.extend(signature.map(|signature| (SIGNATURE.into(), BASE64_STANDARD.encode(signature))));
    let mut manifest = OciImageManifest::build(&layers, &config, Some(notes));
    manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
    Ok((layers, config, manifest))
}
