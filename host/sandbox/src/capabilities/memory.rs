//! `memory:read`, `memory:read-all` and `memory:write`: what the user's assistants have learned.

use std::sync::Arc;

use cordon_policy::Capability;
use cordon_protocol::memory::{Lesson, Note, Search, Summary};
use cordon_protocol::transcript::CallContext;
use futures::future::BoxFuture;

use crate::Profile;
use crate::bindings::memory::{self, Error, Query};
use crate::instance::State;

pub enum Request {
    Search(Search),
    Recall,
    Learn(Lesson),
    Save(Summary),
}

pub trait Memories: Send + Sync {
    /// A write gives no notes.
    fn serve(
        &self,
        user: &Profile,
        context: Arc<CallContext>,
        request: Request,
    ) -> BoxFuture<'_, Result<Vec<Note>, String>>;
}

impl State {
    async fn with_memory(&mut self, request: Request) -> Result<Vec<memory::Note>, Error> {
        let context = self.context().map_err(Error::Denied)?;
        let entered = match &request {
            Request::Search(Search { all_projects: true, .. }) => {
                let tried = "read every project's memory";
                match context.caller.is_confined {
                    true => Err(self.refuse(
                        tried,
                        "a project's token, or an agent in a container, has only its own project",
                    )),
                    false => self.enter(Capability::MemoryReadAll, tried).await,
                }
            }
            Request::Search(_) | Request::Recall => {
                self.enter(Capability::MemoryRead, "read the project's memory").await
            }
            Request::Learn(_) | Request::Save(_) => {
                self.enter_to_change(Capability::MemoryWrite, "write to memory").await
            }
        };
        entered.map_err(Error::Denied)?;
        let notes = self
            .shared
            .services
            .memories
            .serve(&self.profile, context, request)
            .await
            .map_err(Error::Other)?;
        let lowered = |Note { kind, title, text, date, category, directories, file, source, .. }| {
            memory::Note { kind, title, text, date, category, directories, file, source }
        };
        Ok(notes.into_iter().map(lowered).collect())
    }
}

impl memory::Host for State {
    async fn search(&mut self, query: Query) -> Result<Vec<memory::Note>, Error> {
        let Query { text, all_projects, kind, category, directory, limit } = query;
        let search = Search { query: text, all_projects, kind, category, directory, limit };
        self.with_memory(Request::Search(search)).await
    }

    async fn recall(&mut self) -> Result<Vec<memory::Note>, Error> {
        self.with_memory(Request::Recall).await
    }

    async fn learn(&mut self, category: String, title: String, body: String) -> Result<(), Error> {
        self.with_memory(Request::Learn(Lesson { category, title, body })).await.map(drop)
    }

    async fn save_summary(&mut self, summary: memory::Summary) -> Result<(), Error> {
        let memory::Summary { title, tags, body, plain } = summary;
        self.with_memory(Request::Save(Summary { title, tags, body, is_plain: plain })).await.map(drop)
    }
}
