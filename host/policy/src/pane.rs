//! Who may read and type into which pane.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Caller, ExtensionName, Principal};

/// An extension, as it was called. Another source under the same name is another one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opener {
    pub name: ExtensionName,
    pub source: String,
    pub checkout: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy)]
pub enum PaneKind<'a> {
    Host {
        on_added_server: bool,
    },
    /// Its process is still the container that Cordon started. `opener` is none for a workspace.
    Contained {
        project: Option<&'a Path>,
        opener: Option<&'a Opener>,
    },
}

#[derive(Debug, Clone, Copy)]
pub enum PaneUser<'a> {
    Caller(&'a Caller),
    Extension(&'a Opener),
}

impl PaneUser<'_> {
    pub fn reaches(self, pane: PaneKind) -> bool {
        match (self, pane) {
            (Self::Extension(own), PaneKind::Contained { opener, .. }) => opener == Some(own),
            (Self::Extension(_), PaneKind::Host { .. }) => false,
            (Self::Caller(caller), _) if caller.principal == Principal::Owner => true,
            (Self::Caller(caller), PaneKind::Host { on_added_server }) => {
                on_added_server && caller.principal == Principal::Agent
            }
            (Self::Caller(caller), PaneKind::Contained { project, .. }) => {
                caller.project.as_ref().is_some_and(|own| Some(own.root.as_path()) == project)
            }
        }
    }
}

/// Who calls a tool or a pane's route, and from which pane.
#[derive(Debug, Clone)]
pub struct Requester {
    pub caller: Caller,
    pub environment: TmuxEnvironment,
}

/// What a caller says of the pane that it runs in.
#[derive(Debug, Clone, Default)]
pub struct TmuxEnvironment {
    /// `TMUX`, `TMUX_PANE` and `TMUX_TMPDIR`. They count only from a caller that could read any credential itself.
    pub tmux: Option<String>,
    pub pane: Option<String>,
    pub tmpdir: Option<String>,
    pub credential: Option<String>,
}

impl Requester {
    pub fn user(&self) -> PaneUser<'_> {
        PaneUser::Caller(&self.caller)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Project;

    #[test]
    fn who_reaches_which_pane() {
        let opener = |name: &str, source: &str, checkout: &str| Opener {
            name: name.parse().unwrap(),
            source: source.into(),
            checkout: Some(checkout.into()),
        };
        let (own, here) = (opener("a", "x", "/app"), Some(Path::new("/app")));
        let panes = [
            PaneKind::Host { on_added_server: false },
            PaneKind::Host { on_added_server: true },
            PaneKind::Contained { project: here, opener: None },
            PaneKind::Contained { project: here, opener: Some(&own) },
            PaneKind::Contained { project: None, opener: None },
        ];
        let reached = |user: PaneUser| panes.map(|pane| u8::from(user.reaches(pane)));
        for (principal, root, expected) in [
            (Principal::Owner, None, [1, 1, 1, 1, 1]),
            (Principal::Agent, Some("/app"), [0, 1, 1, 1, 0]),
            (Principal::Agent, Some("/other"), [0, 1, 0, 0, 0]),
            (Principal::Agent, None, [0, 1, 0, 0, 0]),
            (Principal::ContainedAgent, Some("/app"), [0, 0, 1, 1, 0]),
        ] {
            let project = root.map(|root| Project { root: root.into(), checkout: "/worktree".into() });
            assert_eq!(
                reached(PaneUser::Caller(&Caller { principal, project, is_confined: false })),
                expected,
                "{principal:?} {root:?}"
            );
        }
        assert_eq!(reached(PaneUser::Extension(&own)), [0, 0, 0, 1, 0]);
        for other in [opener("b", "x", "/app"), opener("a", "y", "/app"), opener("a", "x", "/other")] {
            assert_eq!(reached(PaneUser::Extension(&other)), [0; 5]);
        }
    }
}
