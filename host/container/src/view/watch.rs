//! Watches each folder that the kernel caches something of, and takes out of those caches what the host changes.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use cordon_files::{Kind, Status};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, ReadFlags};

use super::nodes::{NodeId, Watch};
use super::notices::Batch;
use super::state::{Shared, State};

/// The job's own changes are reported too. After each round, events gather for this long, so that most fall together.
const PAUSE: Duration = Duration::from_millis(2);

impl Shared {
    /// Says whether what is in a folder may be cached. It must come before the look at the disk.
    pub fn watch(&self, state: &mut State, id: NodeId) -> bool {
        if state.nodes.folder(id).is_ok_and(|folder| folder.watch == Watch::NotTried) {
            let added = state.nodes.path(id).ok().and_then(|path| self.watcher.add(&state.on_host(&path)));
            added.inspect(|watch| state.nodes.watched.entry(*watch).or_default().push(id));
            state
                .nodes
                .folder(id)
                .into_iter()
                .for_each(|folder| folder.watch = added.map_or(Watch::Impossible, Watch::Watched));
        }
        state.nodes.folder(id).is_ok_and(|folder| matches!(folder.watch, Watch::Watched(_)))
    }

    /// Returns when the view has ended.
    pub fn watch_host(&self) -> io::Result<()> {
        let Some(inotify) = &self.watcher.inotify else { return Ok(()) };
        let helper = self.notices.socket();
        loop {
            let mut awaited = [PollFd::new(inotify, PollFlags::IN), PollFd::new(&helper, PollFlags::RDHUP)];
            rustix::io::retry_on_intr(|| poll(&mut awaited, None))?;
            if !awaited[1].revents().is_empty() {
                return Ok(());
            }
            self.pass_on_changes()?;
            std::thread::sleep(PAUSE);
        }
    }

    /// A change is first in the queue, then with whoever reads that, and then among the notices. They are looked at in
    /// that order, so one that moves on meanwhile is not missed.
    pub fn is_behind(&self) -> bool {
        let Some(inotify) = &self.watcher.inotify else { return false };
        rustix::io::ioctl_fionread(inotify) != Ok(0)
            || self.watcher.reading.is_locked()
            || self.notices.is_behind()
    }

    /// Returns once the view shows all that the host has changed so far.
    pub fn catch_up(&self) -> io::Result<()> {
        self.pass_on_changes()?;
        self.notices.wait()
    }

    pub fn forget_last_job(&self) -> io::Result<()> {
        let mut batch = Batch::default();
        let mut state = self.state.lock();
        for id in std::mem::take(&mut state.nodes.of_this_job) {
            let Ok(path) = state.nodes.path(id) else { continue };
            let is_in_temp = state.gated.session.with_scope(|scope| scope.temp_folder_of(&path).is_some());
            match state.nodes.get(id).ok().and_then(|node| node.parent).zip(path.file_name()) {
                Some((parent, name)) if is_in_temp => state.drop_name(parent, name, &mut batch),
                _ => state.drop_listing(id, &mut batch),
            }
        }
        drop(state);
        self.notices.send(&batch)
    }

    fn pass_on_changes(&self) -> io::Result<()> {
        let Some(inotify) = &self.watcher.inotify else { return Ok(()) };
        let _alone = self.watcher.reading.lock();
        let mut buffer = [MaybeUninit::uninit(); 32 << 10];
        let mut events = inotify::Reader::new(inotify, &mut buffer);
        let mut changed: HashSet<(i32, OsString)> = HashSet::new();
        let mut batch = Batch::default();
        // Only what is queued now, since a busy folder may never stop.
        let mut queued = rustix::io::ioctl_fionread(inotify)? / 16;
        while queued > 0
            && let Ok(event) = events.next()
        {
            queued -= 1;
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                self.state.lock().drop_everything(&mut batch);
            } else if event.events().contains(ReadFlags::IGNORED) {
                self.state.lock().drop_unwatched(event.wd(), &mut batch);
            } else if let Some(name) = event.file_name() {
                changed.insert((event.wd(), OsStr::from_bytes(name.to_bytes()).into()));
            }
            queued = queued.max(u64::from(!events.is_buffer_empty()));
        }
        let mut folders = HashSet::new();
        let mut announced = Vec::new();
        for (watch, name) in changed {
            let mut state = self.state.lock();
            for parent in state.nodes.watched.get(&watch).cloned().unwrap_or_default() {
                announced.extend(self.to_announce(&mut state, parent, &name));
                folders.extend(state.compare(parent, &name, &mut batch).then_some(parent));
            }
        }
        folders.into_iter().for_each(|folder| self.state.lock().drop_listing(folder, &mut batch));
        self.notices.send(&batch)?;
        if !announced.is_empty() {
            self.notices.wait()?;
            self.announce(&announced);
        }
        Ok(())
    }
}

impl State {
    /// Compares a name on the disk with what the kernel was told. Says whether the folder's listing may have changed.
    fn compare(&mut self, parent: NodeId, name: &OsStr, batch: &mut Batch) -> bool {
        let Some(id) = self.nodes.child(parent, name) else {
            if self.nodes.folder(parent).is_ok_and(|folder| folder.missing.remove(name)) {
                batch.name(parent, name);
            }
            return true;
        };
        let now =
            self.nodes.path(id).and_then(|path| rustix::fs::lstat(self.on_host(&path))).map(Status::from);
        let Some((node, now)) = self.nodes.get(id).ok().zip(now.ok()).filter(|(node, now)| node.is(now))
        else {
            self.drop_name(parent, name, batch);
            return true;
        };
        if node.update(now) {
            // This waits for a look-up that is on its way with the old attributes. For a folder it would also drop all
            // that is cached below.
            if now.kind != Kind::Folder {
                batch.name(parent, name);
            }
            batch.content(id);
        }
        false
    }

    fn drop_name(&mut self, parent: NodeId, name: &OsStr, batch: &mut Batch) {
        batch.name(parent, name);
        self.nodes.detach(parent, name).inspect(|id| batch.content(*id));
    }

    fn drop_listing(&mut self, id: NodeId, batch: &mut Batch) {
        if let Ok(folder) = self.nodes.folder(id) {
            folder.listing = None;
            batch.content(id);
        }
    }

    /// A folder's watch has ended with the folder. Another that has its name and inode must not pass for it.
    fn drop_unwatched(&mut self, watch: i32, batch: &mut Batch) {
        for id in self.nodes.watched.remove(&watch).unwrap_or_default() {
            if let Some((parent, name)) =
                self.nodes.get(id).ok().and_then(|node| Some((node.parent?, node.name.clone())))
            {
                self.drop_name(parent, &name, batch);
            }
        }
    }

    /// Events were lost, so all that the kernel knows is compared.
    fn drop_everything(&mut self, batch: &mut Batch) {
        let mut names: Vec<(NodeId, OsString)> = Vec::new();
        for (id, folder) in self.nodes.all().filter_map(|(id, node)| Some((id, node.folder.as_mut()?))) {
            let known =
                folder.children.keys().map(|name| name.to_os_string()).chain(folder.missing.iter().cloned());
            names.extend(known.map(|name| (id, name)));
            folder.listing = None;
            batch.content(id);
        }
        for (parent, name) in names {
            self.compare(parent, &name, batch);
        }
    }
}
