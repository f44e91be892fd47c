//! Where the interpreter and a skill's modules are kept, and where a script sees them.

use std::path::{Path, PathBuf};

use cordon_catalog::Identity;
use cordon_container::HOME;
use cordon_files::Mount;
use cordon_home::{Home, files};
use cordon_protocol::Digest;

use crate::strict::home_of;

/// Where a script finds the packages that were installed with no container.
const PACKAGES: &str = "/cordon/packages";

/// Where the CPython component is kept, once a client has built it. One with another interface is never taken for it.
pub fn runner_file(home: &Home) -> PathBuf {
    let interface = Digest::of(include_str!("../../../../guests/python-runner/wit/world.wit")).short();
    home.cache.join("python").join(format!("runner-{}-{interface}.wasm", cordon_protocol::version()))
}

pub fn packages_of(home: &Home, identity: &Identity) -> PathBuf {
    home_of(home, identity).with_added_extension("packages")
}

/// Packages are installed beside their place, so that they can be moved there.
pub fn unfinished_packages_of(home: &Home, identity: &Identity) -> PathBuf {
    packages_of(home, identity).with_added_extension("new")
}

/// A skill's folders as the interpreter gets them.
pub struct Layout {
    /// The first is the skill's own files.
    pub mounts: Vec<Mount>,
    /// Where modules are looked for, as the script sees it.
    pub search: Vec<String>,
    /// The same folders on the host.
    pub search_on_host: Vec<PathBuf>,
}

impl Layout {
    pub fn new(home: &Home, identity: &Identity, skill: Mount) -> anyhow::Result<Self> {
        let private_home = home_of(home, identity);
        files::create_private_folder(&private_home)?;
        let real = files::resolve(&packages_of(home, identity));
        let packages = Mount { at: PACKAGES.into(), real, writable: false };
        let mut search =
            vec![(skill.at.clone(), skill.real.clone()), (packages.at.clone(), packages.real.clone())];
        let site = site_packages(&private_home);
        search.extend(site.map(|site| (Path::new(HOME).join(&site), private_home.join(site))));
        let (search, search_on_host) =
            search.into_iter().map(|(at, real)| (at.to_string_lossy().into_owned(), real)).unzip();
        let private_home = Mount { at: HOME.into(), real: files::resolve(&private_home), writable: true };
        Ok(Self { mounts: vec![skill, packages, private_home], search, search_on_host })
    }
}

/// The folder below a private home in which the newest Python's pip has installed packages.
fn site_packages(private_home: &Path) -> Option<PathBuf> {
    let sites = files::entries(&private_home.join(".local/lib")).filter_map(|version| {
        let name = version.file_name().into_string().ok()?;
        let minor: u32 = name.strip_prefix("python3.")?.trim_end_matches('t').parse().ok()?;
        let site = Path::new(".local/lib").join(name).join("site-packages");
        private_home.join(&site).is_dir().then_some((minor, site))
    });
    Some(sites.max()?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_of_python_are_compared_as_numbers() {
        let home = tempfile::tempdir().unwrap();
        for version in ["3.9", "3.12"] {
            let site = home.path().join(format!(".local/lib/python{version}/site-packages"));
            std::fs::create_dir_all(site).unwrap();
        }
        assert_eq!(site_packages(home.path()).unwrap(), Path::new(".local/lib/python3.12/site-packages"));
    }
}
