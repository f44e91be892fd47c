//! Gathers the files of folders in a source. A link becomes a copy of what it leads to.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use cordon_policy::text;

use crate::contents::{Contents, MAX_SIZE, Node};
use crate::discover::{MAX_LINKS, follow, is_within};
use crate::large_files;
use crate::skill_file::SKILL_FILE;
use crate::tree::{self, File, Tree};

/// A folder's files, and a note on each thing that was left out.
pub type Gathered = (Tree, Vec<String>);

/// It fails if any of the folders can't be gathered.
pub fn gather(contents: &dyn Contents, folders: &[&str]) -> Result<Vec<Gathered>> {
    gather_each(contents, folders)?.into_iter().collect()
}

/// A folder that can't be gathered spoils no other.
pub fn gather_each(contents: &dyn Contents, folders: &[&str]) -> Result<Vec<Result<Gathered>>> {
    let plan = |folder: &&str| {
        let mut plan = Gathering::default();
        plan.add_folder(contents, folder, "", 0).with_context(|| format!("./{}", text::line(folder, 200)))?;
        Ok(plan)
    };
    let plans: Vec<Result<Gathering>> = folders.iter().map(plan).collect();
    let size: u64 = plans.iter().flatten().map(|plan| plan.size).sum();
    ensure!(size <= MAX_SIZE, "it is larger than {}MiB, which is the most for one install", MAX_SIZE >> 20);
    let wanted: Vec<&str> = plans.iter().flatten().flat_map(Gathering::sources).collect();
    // One read serves all, since each costs a repository a process. If it fails, the folders are read singly to learn whose fault that is.
    let mut all = contents.read(&wanted).ok().map(Vec::into_iter);
    let mut room = MAX_SIZE - size;
    let finish = |plan: Result<Gathering>| {
        let plan = plan?;
        let read = match &mut all {
            Some(all) => all.take(plan.files.len()).collect(),
            None => contents.read(&Vec::from_iter(plan.sources()))?,
        };
        Ok(plan.finish(contents, read, &mut room))
    };
    Ok(plans.into_iter().map(finish).collect())
}

#[derive(Default)]
struct Gathering {
    /// By the path in the skill: the path in the source, and whether it is executable.
    files: BTreeMap<String, (String, bool)>,
    size: u64,
    notes: Vec<String>,
}

impl Gathering {
    fn add_folder(&mut self, contents: &dyn Contents, folder: &str, prefix: &str, links: u32) -> Result<()> {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let from_start = contents.nodes().range(start.clone()..).map(|(path, _)| path);
        for path in from_start.take_while(|path| path.starts_with(&start)) {
            let in_skill = format!("{prefix}{}", &path[start.len()..]);
            tree::check_path(&in_skill)?;
            let real = follow(contents, path)?;
            match contents.nodes().get(&real) {
                Some(&Node::File { size, executable }) => {
                    self.size += size;
                    self.files.insert(in_skill, (real, executable));
                }
                Some(Node::Other(what)) => self.notes.push(format!("{in_skill} was left out: it is {what}")),
                _ if is_within(path, &real) || links >= MAX_LINKS => {
                    self.notes.push(format!("{in_skill} was left out: it is a link that leads in a circle"))
                }
                _ => {
                    let before = self.files.len();
                    self.add_folder(contents, &real, &format!("{in_skill}/"), links + 1)?;
                    if self.files.len() == before {
                        self.notes.push(format!("{in_skill} was left out: it is a link to nothing"));
                    }
                }
            }
            tree::check_size(self.files.len() + self.notes.len(), self.size)?;
        }
        Ok(())
    }

    fn sources(&self) -> impl Iterator<Item = &str> {
        self.files.values().map(|(real, _)| real.as_str())
    }

    /// `read` has the content of each of its files. `room` is how many more bytes the whole install may have.
    fn finish(mut self, contents: &dyn Contents, read: Vec<Vec<u8>>, room: &mut u64) -> Gathered {
        let mut tree = Tree::new();
        for ((path, (real, executable)), mut content) in self.files.into_iter().zip(read) {
            let own_room = tree::MAX_SIZE.saturating_sub(self.size).min(*room);
            match large_files::resolve(contents, &real, &mut content, own_room) {
                Ok(added) => {
                    self.size += added;
                    *room -= added;
                }
                Err(why) => self.notes.push(format!("{path} {why}")),
            }
            tree.insert(path, File { content, executable });
        }
        if let Some(spelled) = tree.keys().find(|path| path.eq_ignore_ascii_case(SKILL_FILE)).cloned() {
            let file = tree.remove(&spelled).expect("it was just found");
            tree.insert(SKILL_FILE.into(), file);
        }
        (tree, self.notes)
    }
}
