//! Looking at paths and listing folders.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cordon_home::files::resolve;
use cordon_policy::{Access, Refusal};
use rustix::fs::OFlags;

use super::gate::facts_of;
use super::{Session, State};
use crate::spot::{Spot, open_folder};
use crate::{Kind, Result, Status};

pub struct Listing {
    pub entries: Vec<(OsString, Kind)>,
    /// Whether it has every entry of the host's folder, and nothing else.
    pub is_whole: bool,
    /// Why it has only the entries that lead to a grant, unless that is all that the grant is for.
    pub refusal: Option<Refusal>,
}

impl Session {
    pub fn look(&self, path: &Path, follow: bool) -> Result<Status> {
        if self.rights.leads_to_mount(path) {
            let real = Spot::at(path.into()).status.ok().filter(|status| status.kind == Kind::Folder);
            return Ok(real.ok_or(()).or_else(|()| Spot::at("/".into()).status)?);
        }
        let mut state = self.state.lock();
        let spot = state.reach(path, follow, Access::Stat)?;
        state.check_visible(&spot)?;
        Ok(spot.status?)
    }

    pub fn read_link(&self, path: &Path) -> Result<PathBuf> {
        let spot = Spot::find(&self.rights.on_host(path));
        self.state.lock().check_visible(&spot)?;
        Ok(spot.link_target()?)
    }

    /// Says whether the gate allows an access, and does nothing.
    pub fn check(&self, path: &Path, access: Access) -> Result<()> {
        self.state.lock().find(path, false, access).map(drop)
    }

    /// Says whether what a listing has shown may be read, without looking at the disk again.
    pub fn check_listed(&self, path: &Path, status: &Status) -> std::result::Result<(), Refusal> {
        let real = self.rights.on_host(path);
        let mut state = self.state.lock();
        match state.depends_on_who_made_it(&real) {
            true => state.check(&Spot::at(real), Access::Read),
            false => state.ask(&real, facts_of(Some(status)), Access::Read),
        }
    }

    /// Whether every run with these rights may list all of a folder.
    pub fn may_always_list(&self, path: &Path) -> bool {
        let real = self.rights.on_host(path);
        let mut state = self.state.lock();
        !self.rights.leads_to_mount(path) && !state.is_in_temp(&real) && state.may_list(&real)
    }

    pub fn list(&self, path: &Path) -> Result<Listing> {
        let mut state = self.state.lock();
        let spot = Spot::find(&self.rights.on_host(path));
        let mut listing = match state.check(&spot, Access::Read) {
            Ok(()) => Listing { entries: spot.entries()?, is_whole: true, refusal: None },
            Err(refusal) => state.list_in_part(&spot, refusal, self.rights.leads_to_mount(path))?,
        };
        for mount in &self.rights.mounts {
            if let Some(name) = mount.at.strip_prefix(path).ok().and_then(|below| below.iter().next()) {
                listing.entries.retain(|(other, _)| other != name);
                listing.entries.push((name.into(), Kind::Folder));
                listing.is_whole = false;
            }
        }
        Ok(listing)
    }

    /// Looks at entries of a folder that may be listed whole, far more quickly than one by one.
    pub fn look_in<'a>(
        &self,
        folder: &Path,
        names: impl Iterator<Item = &'a OsString>,
    ) -> Result<impl Iterator<Item = Option<Status>>> {
        let folder = self.state.lock().find(folder, false, Access::Read)?.path;
        let opened = open_folder(&folder)?;
        let look =
            move |name: &OsString| rustix::fs::statat(&opened, name, rustix::fs::AtFlags::SYMLINK_NOFOLLOW);
        Ok(names.map(look).map(|stat| stat.ok().map(Status::from)))
    }

    pub fn sync_folder(&self, path: &Path) -> Result<()> {
        let spot = self.state.lock().find(path, false, Access::Stat)?;
        Ok(rustix::fs::fsync(spot.open(OFlags::RDONLY | OFlags::DIRECTORY, 0)?)?)
    }
}

impl State {
    /// A link that leads to something visible is visible too, as `~/notes` may be on the way to a grant.
    fn check_visible(&mut self, spot: &Spot) -> std::result::Result<(), Refusal> {
        self.check(spot, Access::Stat).or_else(|refusal| {
            let target = (spot.kind() == Some(Kind::Link)).then(|| Spot::at(resolve(&spot.path)));
            let leads_in = target
                .is_some_and(|target| target.status.is_ok() && self.check(&target, Access::Stat).is_ok());
            if leads_in { Ok(()) } else { Err(refusal) }
        })
    }

    fn list_in_part(&mut self, spot: &Spot, refusal: Refusal, leads_to_mount: bool) -> Result<Listing> {
        let facts = self.facts(spot, Access::Stat);
        if !leads_to_mount && self.ask(&spot.path, facts, Access::Stat).is_err() {
            return Err(refusal.into());
        }
        let folder = open_folder(&spot.path).map(Arc::new);
        let mut entries = spot.entries().unwrap_or_default();
        entries.retain(|(name, _)| {
            self.check_visible(&Spot::in_folder(folder.clone(), spot.path.join(name))).is_ok()
        });
        let is_meant = self.survey().scope.is_listed_in_part(&spot.path);
        Ok(Listing { entries, is_whole: false, refusal: (!is_meant).then_some(refusal) })
    }
}
