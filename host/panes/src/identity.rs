//! Ids and credentials. Each is worked out from what it stands for, so a new daemon arrives at the same one.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;
use uuid::Uuid;

use crate::Shared;

impl Shared {
    pub fn digest(&self, purpose: &str, parts: &[&[u8]]) -> [u8; 32] {
        let mut mac = Hmac::<Sha256>::new_from_slice(&self.store.key).expect("it takes a key of any length");
        for part in [purpose.as_bytes()].iter().chain(parts) {
            mac.update(&(part.len() as u64).to_le_bytes());
            mac.update(part);
        }
        mac.finalize().into_bytes().into()
    }

    pub fn id(&self, purpose: &str, parts: &[&[u8]]) -> Uuid {
        let digest = self.digest(purpose, parts);
        uuid::Builder::from_random_bytes(std::array::from_fn(|index| digest[index])).into_uuid()
    }

    pub fn credential(&self, lifetime: Uuid) -> String {
        let proof = self.digest("credential", &[lifetime.as_bytes()]);
        URL_SAFE_NO_PAD.encode([lifetime.as_bytes(), &proof[..16]].concat())
    }

    /// The pane that a credential was made for.
    pub fn holder_of(&self, credential: &str) -> Option<Uuid> {
        let lifetime = Uuid::from_slice(URL_SAFE_NO_PAD.decode(credential).ok()?.get(..16)?).ok()?;
        bool::from(self.credential(lifetime).as_bytes().ct_eq(credential.as_bytes())).then_some(lifetime)
    }
}

pub fn semantic_id(lifetime: Uuid) -> String {
    format!("pane.{:08x}", lifetime.as_fields().0)
}
