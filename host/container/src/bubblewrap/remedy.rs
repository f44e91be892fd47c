//! Ubuntu, from 24.04 on, lets a program use a user namespace only if an AppArmor profile says so.

use std::path::Path;

use cordon_policy::text;

const RULE: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

/// The command that lets bubblewrap run. None unless that rule is on, and bubblewrap is installed.
pub fn apparmor_remedy() -> Option<String> {
    let rule = std::fs::read_to_string(RULE).ok()?;
    remedy(&rule, &cordon_home::files::resolve(&crate::backend::find_program("bwrap").ok()?))
}

/// The profile has the name of Ubuntu's own stricter one, which forbids mounting, and so takes its place.
fn remedy(rule: &str, program: &Path) -> Option<String> {
    let profile =
        format!("abi <abi/4.0>, profile bwrap \"{}\" flags=(unconfined) {{ userns, }}", program.display());
    (rule.trim() == "1").then(|| {
        format!(
            "AppArmor keeps bubblewrap from using user namespaces; allow that with: \
             echo {} | sudo tee /etc/apparmor.d/zz-bwrap && sudo apparmor_parser --replace /etc/apparmor.d/zz-bwrap",
            text::shell_word(&profile)
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profile_is_offered_only_under_the_rule() {
        assert_eq!(remedy("0\n", "/usr/bin/bwrap".as_ref()), None);
        let told = remedy("1\n", "/usr/bin/bwrap".as_ref()).unwrap();
        assert!(told.contains(
            r#"echo 'abi <abi/4.0>, profile bwrap "/usr/bin/bwrap" flags=(unconfined) { userns, }' |"#
        ));
    }
}
