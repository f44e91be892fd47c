//! The static programs, built from `guests/container-entry`, that an engine starts as a container's first process.

use anyhow::{Result, bail};

/// The build for an engine's processor, which need not be this machine's. `info` is what the engine's `info` printed.
pub fn program_for(info: &str) -> Result<&'static [u8]> {
    let stated = info
        .lines()
        .find_map(|line| line.trim().strip_prefix("arch: ").or(line.trim().strip_prefix("Architecture: ")));
    match stated.unwrap_or(std::env::consts::ARCH) {
        "x86_64" | "amd64" => Ok(include_bytes!("../../../../guests/prebuilt/container-entry-x86_64")),
        "aarch64" | "arm64" => Ok(include_bytes!("../../../../guests/prebuilt/container-entry-aarch64")),
        other => bail!("the engine runs on {other}, where Cordon can use only bubblewrap"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_engine_gets_the_program_for_its_processor() {
        // An ELF file has its machine's number at this offset.
        let machine = |info| program_for(info).ok().map(|program| program[18]);
        assert_eq!(machine("host:\n  arch: amd64\n"), Some(62));
        assert_eq!(machine("Server:\n Architecture: aarch64\n"), Some(183));
        assert_eq!(machine("host:\n  arch: s390x\n"), None);
    }
}
