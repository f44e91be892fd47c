//! The bearer tokens, and whom each stands for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use cordon_home::{Home, files};
use cordon_store::{Store, new_token};
use hmac::{Hmac, KeyInit, Mac};
use parking_lot::RwLock;
use sha2::Sha256;
use subtle::ConstantTimeEq;
use tokio::sync::watch;

const WINDOW: &str = "window-";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bearer {
    Owner,
    /// `cordon mcp` or `cordon tool`, whose project is where it runs.
    HostAgent,
    /// An agent that is bound to this checkout.
    ProjectAgent(PathBuf),
    /// Whatever runs in a workspace container. Its token works on that container's socket alone.
    Workspace(cordon_policy::Project),
}

pub struct Tokens {
    home: Home,
    store: Arc<Store>,
    tokens: RwLock<BTreeMap<Bearer, String>>,
    port: u16,
    /// Changes with the owner's token.
    rotated: watch::Sender<()>,
}

impl Tokens {
    pub fn load(home: &Home, store: Arc<Store>, port: u16) -> Result<Self> {
        let of_project = |(checkout, token)| (Bearer::ProjectAgent(checkout), token);
        let mut tokens: BTreeMap<_, _> = store.project_tokens()?.into_iter().map(of_project).collect();
        for (bearer, file) in [(Bearer::Owner, home.owner_token()), (Bearer::HostAgent, home.agent_token())] {
            let saved = std::fs::read_to_string(&file).ok().map(|token| token.trim().to_owned());
            // A file that was cut short must not become an easy token.
            let token = saved.filter(|token| token.len() >= 64).map_or_else(|| write_new(&file), Ok)?;
            tokens.insert(bearer, token);
        }
        let rotated = watch::Sender::default();
        Ok(Self { home: home.clone(), store, tokens: RwLock::new(tokens), port, rotated })
    }

    pub fn bearer(&self, presented: &str) -> Option<Bearer> {
        let is_presented = |token: &str| bool::from(token.as_bytes().ct_eq(presented.as_bytes()));
        if let Some((nonce, _)) = presented.strip_prefix(WINDOW).and_then(|rest| rest.split_once('-')) {
            return is_presented(&self.for_window(nonce)).then_some(Bearer::Owner);
        }
        self.tokens.read().iter().find(|(_, token)| is_presented(token)).map(|(bearer, _)| bearer.clone())
    }

    /// A window's token stands for the owner until the owner's token or the port changes. Whoever took the old port may have seen it.
    pub fn for_window(&self, nonce: &str) -> String {
        let key = self.tokens.read()[&Bearer::Owner].clone();
        let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("a key may have any length");
        let tag = mac.chain_update(format!("window {} {nonce}", self.port)).finalize().into_bytes();
        format!("{WINDOW}{nonce}-{}", hex::encode(tag))
    }

    /// Ends when the owner's token next changes.
    pub fn rotation(&self) -> impl Future<Output = ()> + use<> {
        let mut rotated = self.rotated.subscribe();
        async move { drop(rotated.changed().await) }
    }

    /// The bearer's token, and whether it is new.
    pub fn issue(&self, bearer: Bearer, rotate: bool) -> Result<(String, bool)> {
        let mut tokens = self.tokens.write();
        if let Some(token) = tokens.get(&bearer).filter(|_| !rotate) {
            return Ok((token.clone(), false));
        }
        let token = match &bearer {
            Bearer::Owner => {
                write_new(&self.home.owner_token()).inspect(|_| self.rotated.send_replace(()))?
            }
            Bearer::HostAgent => write_new(&self.home.agent_token())?,
            Bearer::Workspace(_) => anyhow::bail!("a workspace gets its token when it is opened"),
            Bearer::ProjectAgent(checkout) => {
                let token = new_token()?;
                self.store.set_project_token(checkout, &token)?;
                token
            }
        };
        tokens.insert(bearer, token.clone());
        Ok((token, true))
    }
}

fn write_new(file: &Path) -> Result<String> {
    let token = new_token()?;
    files::replace(file, format!("{token}\n").as_bytes(), 0o600)?;
    Ok(token)
}
