//! Runs a Node.js server as a component.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use cordon_catalog::InstalledExtension;
use cordon_container::{Ending, Streams};
use cordon_files::Mount;
use cordon_protocol::server::{Launch, RunsIn, TREE};
use cordon_scripts::NodeEnding;
use cordon_scripts::strict::{KILLED, StrictProgram};

use super::Stopped;
use crate::instance::Instance;
use crate::pool::Servers;

impl Servers {
    /// Prepares the server for WASM, or says what stands in the way. The words complete "it …".
    pub(crate) async fn build_for_wasm(&self, extension: &InstalledExtension) -> Result<Result<(), String>> {
        let server = extension.require_server()?;
        let Launch::Node { entry, .. } = &server.launch else {
            return Ok(Err("is not written in JavaScript".into()));
        };
        let tree = self.tree_of(extension)?;
        let is_vouched = server.placed == Some(RunsIn::Wasm);
        let entry = Path::new(TREE).join(entry);
        let built = self.scripts.node.build(&tree, &entry, &self.heaps_of(extension)?, is_vouched).await?;
        Ok(built.map_err(|obstacle| obstacle.description))
    }

    pub(super) async fn run_in_wasm(
        &self,
        instance: &Arc<Instance>,
        extension: &InstalledExtension,
        mut program: StrictProgram,
        tree: Mount,
        streams: Streams,
    ) -> Result<Stopped> {
        program.rights.mounts.push(tree);
        program.mount_home(&self.runtime.catalog.home)?;
        let (job, run) = self.prepare(instance, program)?;
        let heaps = self.heaps_of(extension)?;
        let serving =
            self.scripts.node.serve(&heaps, self.runtime.server_guest(extension), job, streams, &run);
        Ok(match instance.stop.run_until_cancelled(serving).await.transpose()? {
            Some(NodeEnding::Exited(code)) => Stopped::Container(Ending::Exited(code)),
            Some(NodeEnding::Stopped(why)) => Stopped::Crashed(why),
            Some(NodeEnding::Lacked(what)) => Stopped::Lacked(what),
            None => Stopped::Container(Ending::Exited(KILLED)),
        })
    }

    /// They are beside the server's tree, so that they are removed with it.
    fn heaps_of(&self, extension: &InstalledExtension) -> Result<PathBuf> {
        Ok(self.runtime.catalog.server_folder(extension.require_server()?.folder).join("wasm"))
    }
}
