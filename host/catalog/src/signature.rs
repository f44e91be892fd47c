//! OpenSSH signatures of a package's bytes, as git uses for commits. A signer is known by its key's fingerprint.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use cordon_policy::text;
use ssh_key::{HashAlg, PublicKey, SshSig};

/// Keeps a signature that was made for anything else from counting.
const NAMESPACE: &str = "cordon-extension";
pub const START: &str = "-----BEGIN SSH SIGNATURE-----";
pub const MAX_SIZE: u64 = 64 << 10;

/// What the owner writes for a signer to accept a component with no signature.
pub const NOBODY: &str = "none";

/// Signs with `ssh-keygen`, which also reaches keys that are in an agent, in hardware or behind a passphrase.
pub fn sign(component: &[u8], key: &Path) -> Result<String> {
    let mut keygen = Command::new("ssh-keygen");
    keygen.args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"]).arg(key);
    keygen.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut keygen = keygen.spawn().context("can't run ssh-keygen\n  install OpenSSH 8.2 or newer")?;
    // If it has ended already, its status says so.
    let _ = keygen.stdin.take().expect("it was piped").write_all(component);
    let signed = keygen.wait_with_output()?;
    let key = key.display();
    ensure!(signed.status.success(), "can't sign with {key}\n  make a key with: ssh-keygen -t ed25519");
    Ok(String::from_utf8(signed.stdout)?)
}

/// Checks a signature, and gives its signer's fingerprint.
pub fn verify(component: &[u8], signature: &str) -> Result<String> {
    let remedy = "it was changed after it was signed, or on the way; ask its author to publish it again";
    let signature = SshSig::from_pem(signature.trim().replace("\r\n", "\n"))
        .map_err(|why| anyhow!("its signature can't be read ({why})\n  {remedy}"))?;
    let key = PublicKey::from(signature.public_key().clone());
    key.verify(NAMESPACE, component, &signature)
        .map_err(|why| anyhow!("its signature doesn't match it ({why})\n  {remedy}"))?;
    Ok(key.fingerprint(HashAlg::Sha256).to_string())
}

/// `named` is what the owner has just said, and takes the place of the signer that was `pinned`.
pub fn check_signer(found: Option<&str>, named: Option<&str>, pinned: Option<&str>) -> Result<()> {
    let Some(expected) = named.or(pinned).filter(|expected| *expected != found.unwrap_or(NOBODY)) else {
        return Ok(());
    };
    let now = found.map_or("it is not signed".into(), |found| format!("it is signed by {found}"));
    let expected = text::line(expected, 80);
    match named {
        Some(_) => bail!("{now}, and --signer is {expected}\n  ask its author which key is right"),
        None => bail!(
            "{now}, and the pinned signer is {expected}\n  \
             someone else may have published it; if its author confirms the change, pass --signer {}",
            found.unwrap_or(NOBODY)
        ),
    }
}
