//! A back end that has run a job, with its live views.

use std::sync::Arc;

use crate::backend::Backend;

pub struct Engine {
    pub backend: Arc<dyn Backend>,
    #[cfg(target_os = "linux")]
    pub views: Arc<crate::view::Views>,
}

#[cfg(target_os = "linux")]
impl Engine {
    /// Why strict jobs get a copy, and how to get the live view.
    pub fn lack_of_view(&self) -> Option<(String, String)> {
        let remedy = match self.backend.view_access() {
            Ok(_) => crate::bubblewrap::apparmor_remedy().unwrap_or_else(|| {
                "let your user open /dev/fuse, as with `sudo modprobe fuse && sudo chmod 666 /dev/fuse`"
                    .into()
            }),
            Err(_) => "use bubblewrap or a local Podman, with `container.backend` in config.json".into(),
        };
        self.views.lack().map(|why| (why, remedy))
    }

    pub fn has_had_view(&self) -> bool {
        self.views.has_worked()
    }
}

#[cfg(not(target_os = "linux"))]
impl Engine {
    pub fn lack_of_view(&self) -> Option<(String, String)> {
        Some((self.backend.view_access().err()?, "the live view needs Linux".into()))
    }

    pub fn has_had_view(&self) -> bool {
        false
    }
}
