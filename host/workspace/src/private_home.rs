//! The home that a project's workspaces share. They can make links in it, so the host follows none that leads out.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use cordon_home::{Home, files};
use cordon_protocol::Digest;

const MAX_LOGIN: u64 = 1 << 20;

pub struct PrivateHome {
    pub path: PathBuf,
}

impl PrivateHome {
    pub fn of(home: &Home, project_root: &Path) -> Self {
        let digest = Digest::of(project_root.as_os_str().as_encoded_bytes());
        Self { path: home.state.join("workspaces").join(digest.short()) }
    }

    fn folder(&self) -> io::Result<Dir> {
        Dir::open_ambient_dir(&self.path, cap_std::ambient_authority())
    }

    /// Opens a regular file by its path in there, or by the one that a workspace knows it by.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        let path = path.strip_prefix(cordon_container::HOME).unwrap_or(path);
        let file =
            self.folder()?.open_with(path, OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))?;
        match file.metadata()?.is_file() {
            true => Ok(file.into_std()),
            false => Err(io::Error::other("it is not a regular file")),
        }
    }

    /// Makes a login file and its copy for all projects the same: the newer one wins. An empty copy stands for a
    /// login that was deleted. `was_here` is what this gave the last time, which is whether the file is here.
    pub fn share_login(&self, name: &Path, shared: &Path, was_here: bool) -> io::Result<bool> {
        let local = match self.open(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            local => Some(local?),
        };
        let theirs = shared.metadata().and_then(|about| Ok((about.modified()?, about.len() == 0))).ok();
        let put_shared = |content: &[u8], time: SystemTime| {
            files::create_private_folder(shared.parent().unwrap_or(shared)).map_err(io::Error::other)?;
            let new = shared.with_added_extension(std::process::id().to_string());
            files::replace(&new, content, 0o600).map_err(io::Error::other)?;
            File::open(&new)?.set_modified(time).and_then(|()| fs::rename(&new, shared))
        };
        let time = local.as_ref().map(|local| local.metadata()?.modified()).transpose()?;
        match (local.zip(time), theirs) {
            (None, Some((_, false))) if was_here => put_shared(b"", SystemTime::now()).map(|()| false),
            (Some((local, time)), _) if theirs.is_none_or(|(their_time, _)| time > their_time) => {
                let mut content = Vec::new();
                local.take(MAX_LOGIN).read_to_end(&mut content)?;
                // The file may be half written. A login that is dated ahead would outlast every later login.
                if serde_json::from_slice::<serde::de::IgnoredAny>(&content).is_ok()
                    && time < SystemTime::now() + Duration::from_secs(2)
                {
                    put_shared(&content, time)?;
                }
                Ok(true)
            }
            (Some(_), Some((_, true))) => self.folder()?.remove_file(name).map(|()| false),
            (_, Some((their_time, false))) if time != Some(their_time) => {
                self.write(name, &fs::read(shared)?, their_time).map(|()| true)
            }
            (local, _) => Ok(local.is_some()),
        }
    }

    fn write(&self, name: &Path, content: &[u8], time: SystemTime) -> io::Result<()> {
        let folder = self.folder()?;
        let new = name.with_added_extension(format!("cordon-{}", std::process::id()));
        folder.create_dir_all(name.parent().unwrap_or(name))?;
        let _ = folder.remove_file(&new);
        let mut file =
            folder.open_with(&new, OpenOptions::new().write(true).create_new(true).mode(0o600))?.into_std();
        file.write_all(content).and_then(|()| file.set_modified(time))?;
        folder.rename(&new, &folder, name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_and_its_end_reach_other_projects_and_no_link_is_followed() {
        let scratch = tempfile::tempdir().unwrap();
        let [one, two] = ["one", "two"].map(|name| PrivateHome { path: scratch.path().join(name) });
        let name = Path::new(".tool/auth.json");
        let shared = scratch.path().join("logins/auth.json");
        let write = |home: &PrivateHome, text: &str, seconds: u64| {
            fs::create_dir_all(&home.path).unwrap();
            home.write(name, text.as_bytes(), SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        };
        let share = |home: &PrivateHome, was_here| home.share_login(name, &shared, was_here).unwrap();
        let read = |home: &PrivateHome| fs::read_to_string(home.path.join(name)).ok();
        write(&two, "1", 1);
        write(&one, "2", 2);
        assert!(share(&one, false) && share(&two, false));
        assert_eq!(read(&two).unwrap(), "2");
        for (text, seconds) in [("{\"half", 3), ("4", 1 << 33)] {
            write(&one, text, seconds);
            assert!(share(&one, true) && share(&two, true));
            assert_eq!(read(&two).unwrap(), "2");
        }

        fs::remove_file(one.path.join(name)).unwrap();
        assert!(!share(&one, true) && !share(&two, true) && read(&two).is_none());

        fs::write(scratch.path().join("private"), "5").unwrap();
        std::os::unix::fs::symlink("../../private", one.path.join(name)).unwrap();
        assert!(one.share_login(name, &shared, false).is_err());
        assert_eq!(fs::read(&shared).unwrap(), b"");
    }
}
