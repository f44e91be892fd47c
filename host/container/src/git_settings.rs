//! What git needs in a strict container, where it has none of the user's own settings.

use std::path::Path;

use cordon_files::Mount;
use cordon_home::files::resolve;

/// No grant lets git repack the repository, and the view has no hard links.
const REQUIRED_SETTINGS: [(&str, &str); 3] =
    [("gc.auto", "0"), ("maintenance.auto", "false"), ("core.createObject", "rename")];

pub struct GitSettings {
    pub variables: Vec<(String, String)>,
    /// The user's list of files that no repository takes.
    pub ignore_file: Option<Mount>,
}

/// `checkout` is the project, if the job has the `git` capability. It then commits under the user's name.
pub fn git_for(checkout: Option<&Path>, user: &Path) -> GitSettings {
    // Git would otherwise try to rewrite its index when it is only asked for the status.
    let mut variables = vec![("GIT_OPTIONAL_LOCKS".to_owned(), "0".to_owned())];
    let Some(checkout) = checkout else { return GitSettings { variables, ignore_file: None } };
    let mut settings = cordon_git::commit_settings(checkout).unwrap_or_default();
    let named =
        settings.extract_if(.., |(key, _)| key == "core.excludesfile").last().map(|(_, path)| path.into());
    let ignore_file = Some(resolve(&checkout.join(named.unwrap_or(user.join(".config/git/ignore")))))
        .filter(|file| file.is_file());
    settings
        .extend(ignore_file.iter().map(|file| ("core.excludesFile".into(), file.to_string_lossy().into())));
    settings.extend(REQUIRED_SETTINGS.map(|(key, value)| (key.into(), value.into())));
    variables.push(("GIT_CONFIG_COUNT".into(), settings.len().to_string()));
    for (index, (key, value)) in settings.into_iter().enumerate() {
        variables
            .extend([(format!("GIT_CONFIG_KEY_{index}"), key), (format!("GIT_CONFIG_VALUE_{index}"), value)]);
    }
    // One in the project is read under the project's grant.
    let outside = ignore_file.filter(|file| !file.starts_with(checkout));
    GitSettings {
        variables,
        ignore_file: outside.map(|real| Mount { at: real.clone(), real, writable: false }),
    }
}
