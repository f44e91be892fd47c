//! The folders of the host's that a workspace gets.

use std::path::{Path, PathBuf};

use cordon_home::files;
use cordon_policy::{Capability, Project, ProtectedPath, Protection, Why, text};
use cordon_protocol::automation::{Code, Fault};

/// A folder, and whether it may be written.
pub type Root = (PathBuf, bool);

fn invalid(reason: String) -> Fault {
    Code::InvalidRequest.because(reason)
}

/// Each folder that a workspace with these grants has, and whether it may be written. The project's is the first.
pub fn roots(
    project: &Project,
    grants: &[Capability],
    user_folder: &Path,
    protections: &[Protection],
) -> Result<Vec<Root>, Fault> {
    if !project.checkout.is_dir() {
        let checkout = project.checkout.display();
        return Err(invalid(format!("{checkout} no longer exists\n  bring it back, or remove its channel")));
    }
    let mut roots = vec![(project.checkout.clone(), true)];
    for grant in grants {
        match grant {
            _ if grant.opens_network() => {}
            Capability::Read(path) | Capability::Write(path) if path.has_wildcards() => {
                return Err(invalid(format!(
                    "a workspace gets whole folders, and `{grant}` has a wildcard\n  grant the folder in its place"
                )));
            }
            Capability::Read(path) | Capability::Write(path) => {
                let granted = path.locate(user_folder, Some(&project.checkout), false);
                let Some(path) = granted.map(|granted| granted.base).filter(|path| path.exists()) else {
                    let remedy = "make it, or do without that grant";
                    return Err(invalid(format!("`{grant}` names nothing that exists\n  {remedy}")));
                };
                // A container that can write where a link is could point it anywhere.
                let target = files::resolve(&path);
                if target != path {
                    return Err(invalid(format!(
                        "`{grant}` leads through a link, to {}\n  grant that path in its place",
                        text::line(&target.to_string_lossy(), 300)
                    )));
                }
                roots.push((path, matches!(grant, Capability::Write(_))));
            }
            _ => {
                return Err(invalid(format!(
                    "a workspace can't have `{grant}`\n  it takes read, write, net, net-private, web and packages"
                )));
            }
        }
    }
    roots.iter().try_for_each(|root| check_root(root, project, protections))?;
    // Below a folder that can be written, a link could still appear before the mount is made.
    let all = roots.clone();
    roots.retain(|(root, _)| {
        *root == project.checkout
            || !all.iter().any(|(outer, writable)| *writable && root != outer && root.starts_with(outer))
    });
    Ok(roots)
}

/// Nothing stands between a workspace and its folders, so one that holds or is in a protected path is refused whole.
fn check_root(root: &Root, project: &Project, protections: &[Protection]) -> Result<(), Fault> {
    let (root, writable) = root;
    let is_project = *root == project.checkout;
    for protection in protections {
        let ProtectedPath::Path(path) = &protection.place else { continue };
        let is_closed =
            protection.why.closes_reads() || *writable && (protection.why == Why::Cordon || !is_project);
        let resolved = files::resolve(path);
        if is_closed && path.is_absolute() && (resolved.starts_with(root) || root.starts_with(&resolved)) {
            return Err(invalid(format!(
                "a workspace can't have {}, because {} is protected\n  choose a folder that leaves it out",
                root.display(),
                path.display()
            )));
        }
    }
    Ok(())
}
