//! The assistants' own tools that delete work or send files out, and that are no shell command or file tool.

use std::path::Path;

use cordon_sdk::serde_json::{self, Value};

use crate::judge::Judge;
use crate::losses::Effect;
use crate::paths::Use;
use crate::rules::ASSISTANT_DELETE;

impl Judge<'_> {
    /// Judges one of Claude Code's tools by its arguments, which are JSON. The hook's matcher names the same tools.
    pub fn tool(&mut self, name: &str, arguments: &str, directory: &str) {
        let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
        let action = arguments["action"].as_str().or(arguments["method"].as_str()).unwrap_or("publish");
        self.set_subject([name, action].into_iter());
        match (name, action) {
            // Without `discard_changes`, the tool refuses to remove a worktree that has work in it.
            ("ExitWorktree", "remove") if arguments["discard_changes"] == true => {
                self.flag(ASSISTANT_DELETE);
                self.loses(self.place.project().unwrap_or(directory), Effect::RemoveTree);
            }
            ("Artifact", "delete_asset") | ("Projects", "project_delete") => self.flag(ASSISTANT_DELETE),
            ("Artifact", "publish" | "upload_asset") | ("Projects", "project_write") => {
                let several = arguments["file_paths"].as_array().into_iter().flatten();
                let files = several.chain([&arguments["file_path"], &arguments["local_path"]]);
                files.filter_map(Value::as_str).for_each(|file| self.upload(name, file, directory));
                // It discards a version that someone else has published since.
                self.flag_if(arguments["force"] == true, ASSISTANT_DELETE);
            }
            _ => {}
        }
    }

    fn upload(&mut self, tool: &str, file: &str, directory: &str) {
        let path = match file.strip_prefix("~/") {
            Some(in_home) => self.place.home.join(in_home),
            None => Path::new(directory).join(file),
        };
        let path = path.to_string_lossy();
        self.set_subject([tool, file].into_iter());
        self.touch(&path, Use::ReadAll);
        // A link with a harmless name may lead to a secret.
        for path in [self.resolve(&path), path.into_owned()] {
            let content = self.content(&path);
            self.sends(&content);
        }
    }
}
