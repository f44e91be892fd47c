//! OCI registries, in the CNCF's layout for Wasm artifacts: a config that describes the component, and one layer.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use cordon_policy::text;
use cordon_protocol::extension::Login;
use cordon_protocol::manifest::Manifest;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures::StreamExt;
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde_json::json;

use super::{Download, SILENCE, TooLarge, signature};
use crate::component::ComponentFile;
use crate::programs::digest_of;

pub const SCHEME: &str = "oci://";

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const SIGNATURE: &str = "cordon.signature";
const VERSION: &str = "org.opencontainers.image.version";
const LATEST: &str = "latest";

/// The name with which a registry takes an identity token for a password.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

#[derive(Debug, Clone, PartialEq)]
pub struct Artifact {
    /// With its registry.
    pub repository: String,
    pub tag: Option<String>,
    /// Of its manifest. With a tag as well, this is fetched and updates follow the tag.
    pub digest: Option<String>,
}

pub struct Published {
    pub tags: Vec<String>,
    pub digest: String,
}

impl Artifact {
    /// Reads what follows [`SCHEME`].
    pub fn parse(typed: &str) -> Result<Self> {
        let form = "write it as oci://REGISTRY/REPOSITORY[:TAG][@DIGEST], in lower case";
        let parsed: Reference = typed
            .parse()
            .map_err(|why| anyhow!("`{}` is no reference: {why}\n  {form}", text::line(typed, 200)))?;
        let name = typed.split('@').next().unwrap_or(typed);
        Ok(Self {
            repository: format!("{}/{}", parsed.registry(), parsed.repository()),
            // The library fills in a tag that was left out.
            tag: parsed.tag().filter(|tag| name.ends_with(&format!(":{tag}"))).map(Into::into),
            digest: parsed.digest().map(Into::into),
        })
    }

    /// What an update asks for, to go after the repository. None is `latest`.
    pub fn followed(&self) -> Option<String> {
        match (&self.tag, &self.digest) {
            (Some(tag), _) => (tag != LATEST).then(|| format!(":{tag}")),
            (None, digest) => digest.as_ref().map(|digest| format!("@{digest}")),
        }
    }

    fn names(&self) -> (&str, &str) {
        self.repository.split_once('/').expect("it was joined so")
    }

    fn tagged(&self, tag: &str) -> Reference {
        Reference::with_tag(self.names().0.into(), self.names().1.into(), tag.into())
    }

    /// What `docker login` or `podman login` stored. A helper needs the user's own environment, so clients ask.
    pub fn login(&self) -> Result<Option<Login>> {
        let server = Some(self.names().0)
            .filter(|server| *server != "docker.io")
            .unwrap_or("https://index.docker.io/v1/");
        match docker_credential::get_credential(server)
            .or_else(|first| docker_credential::get_podman_credential(server).map_err(|_| first))
        {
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

    /// As with Docker, only this machine is asked without TLS.
    fn connect(&self, login: Option<Login>) -> Result<(Client, RegistryAuth)> {
        let is_local =
            url::Url::parse(&format!("http://{}", self.names().0)).is_ok_and(|url| super::is_local(&url));
        cordon_egress::choose_tls_provider();
        let client = Client::try_from(ClientConfig {
            protocol: if is_local { ClientProtocol::Http } else { ClientProtocol::Https },
            connect_timeout: Some(SILENCE),
            read_timeout: Some(SILENCE * 4),
            user_agent: cordon_protocol::PRODUCT,
            ..ClientConfig::default()
        })?;
        Ok((
            client,
            login.map_or(RegistryAuth::Anonymous, |login| RegistryAuth::Basic(login.user, login.password)),
        ))
    }

    pub(super) async fn pull(&self, login: Option<Login>, max: u64) -> Result<Download> {
        let ((client, auth), tagged) =
            (self.connect(login)?, self.tagged(self.tag.as_deref().unwrap_or(LATEST)));
        let reference = self.digest.clone().map_or(tagged.clone(), |digest| tagged.clone_with_digest(digest));
        let (manifest, revision) =
            client.pull_image_manifest(&reference, &auth).await.map_err(|error| self.explain(error))?;
        let layers: Vec<_> = manifest.layers.iter().filter(|layer| layer.media_type == LAYER_TYPE).collect();
        let [layer] = layers[..] else {
            bail!(
                "it is no Wasm artifact, which has one layer of type {LAYER_TYPE}\n  publish it with: cordon ext publish"
            )
        };
        ensure!(layer.size as u64 <= max, TooLarge);
        let mut stream =
            client.pull_blob_stream(&reference, layer).await.map_err(|error| self.explain(error))?;
        let mut component = Vec::new();
        while let Some(Ok(piece)) = stream.next().await {
            component.extend_from_slice(&piece);
            ensure!(component.len() as u64 <= max, TooLarge);
        }
        ensure!(
            component.len() as i64 >= layer.size,
            "the download broke off after {} of {} bytes\n  try again",
            component.len(),
            layer.size
        );
        ensure!(
            digest_of(&component) == layer.digest,
            "its digest is {}, and its manifest says {}\n  the registry's copy is damaged or was changed; ask its author to publish it again",
            digest_of(&component),
            text::line(&layer.digest, 80)
        );
        Ok(Download { component, signature: signature_in(&manifest), revision: Some(revision) })
    }

    /// With no tag of its own it gets the version's, which must be new, and `latest` unless that would go backwards.
    pub fn publish(
        &self,
        component: &[u8],
        about: &Manifest,
        signature: Option<String>,
        force: bool,
    ) -> Result<Published> {
        ensure!(self.digest.is_none(), "a digest can't be published to\n  name a tag, or none");
        let (client, auth) = self.connect(self.login()?)?;
        let (layers, config, manifest) = describe(component, about, signature)?;
        let find = async |tag: &str| match client.pull_image_manifest(&self.tagged(tag), &auth).await {
            Ok((manifest, _)) => Ok(Some(manifest)),
            // A repository that doesn't exist yet may be reported as private, and then the push tells.
            Err(error) if is_missing(&error) || is_denied(&error) => Ok(None),
            Err(error) => Err(self.explain(error)),
        };
        let work = async {
            let mut tags = vec![self.tag.clone().unwrap_or(about.version.to_string().replace('+', "_"))];
            if self.tag.is_none() {
                let signer = |of: &OciImageManifest| signature::verify(component, &signature_in(of)?).ok();
                let differs = |old: OciImageManifest| {
                    old.layers.first().is_none_or(|old| old.digest != manifest.layers[0].digest)
                        || signer(&old).is_some_and(|old| Some(old) != signer(&manifest))
                };
                ensure!(
                    force || !find(&tags[0]).await?.is_some_and(differs),
                    "another build or signer is there as version {}\n  raise `version` in cordon.toml, or pass --force",
                    about.version
                );
                let latest = find(LATEST)
                    .await?
                    .and_then(|old| old.annotations?.get(VERSION)?.parse::<semver::Version>().ok());
                let is_newest = latest.is_none_or(|latest| {
                    latest <= about.version && (about.version.pre.is_empty() || !latest.pre.is_empty())
                });
                tags.extend(is_newest.then(|| LATEST.into()));
            }
            let first = self.tagged(&tags[0]);
            let push = async {
                client.push(&first, &layers, config, &auth, Some(manifest.clone())).await?;
                for tag in &tags[1..] {
                    client.push_manifest(&self.tagged(tag), &manifest.clone().into()).await?;
                }
                client.fetch_manifest_digest(&first, &auth).await
            };
            Ok(Published { digest: push.await.map_err(|error| self.explain(error))?, tags })
        };
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
    }

    fn explain(&self, error: OciDistributionError) -> anyhow::Error {
        let registry = self.names().0;
        match error {
            _ if is_denied(&error) => anyhow!(
                "{registry} doesn't let you in\n  check the name, and sign in with: docker login {registry}"
            ),
            _ if is_missing(&error) => {
                anyhow!("{registry} has no such repository, tag or digest\n  check the name")
            }
            OciDistributionError::RequestError(error) => {
                anyhow!(
                    "can't reach {registry}: {}\n  check the name and your connection, and try again",
                    super::failed(error)
                )
            }
            other => anyhow!(
                "{registry} can't be used: {}\n  try again, or ask its keeper",
                text::line(&other.to_string(), 400)
            ),
        }
    }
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
    matches!(
        error,
        OciDistributionError::UnauthorizedError { .. } | OciDistributionError::AuthenticationFailure(_)
    ) || has_code(error, &[401, 403], &[OciErrorCode::Unauthorized, OciErrorCode::Denied])
}

fn is_missing(error: &OciDistributionError) -> bool {
    matches!(error, OciDistributionError::ImageManifestNotFoundError(_))
        || has_code(
            error,
            &[404],
            &[
                OciErrorCode::ManifestUnknown,
                OciErrorCode::NameUnknown,
                OciErrorCode::BlobUnknown,
                OciErrorCode::NotFound,
            ],
        )
}

fn describe(
    component: &[u8],
    about: &Manifest,
    signature: Option<String>,
) -> Result<([ImageLayer; 1], Config, OciImageManifest)> {
    // Other clients save a layer under its title.
    let title = BTreeMap::from([("org.opencontainers.image.title".into(), format!("{}.wasm", about.name))]);
    let layers = [ImageLayer::new(component.to_vec(), LAYER_TYPE.into(), Some(title))];
    let (imports, exports) = ComponentFile::parse(component)?.names().context("its imports can't be read")?;
    let config = json!({
        "created": jiff::Timestamp::now(),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [digest_of(component)],
        "component": { "imports": imports, "exports": exports },
    });
    let config = Config::new(config.to_string().into_bytes(), CONFIG_TYPE.into(), None);
    let notes = [
        (VERSION, about.version.to_string()),
        ("org.opencontainers.image.description", text::line(&about.description, 1000)),
    ];
    // The library would write a line break as it is, which JSON doesn't allow.
    let notes =
        notes.into_iter().chain(signature.map(|signature| (SIGNATURE, BASE64_STANDARD.encode(signature))));
    let notes = notes.map(|(key, value)| (key.to_owned(), value)).collect();
    let mut manifest = OciImageManifest::build(&layers, &config, Some(notes));
    manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
    Ok((layers, config, manifest))
}

impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{SCHEME}{}", self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}
