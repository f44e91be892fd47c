//! MCP, in both lifecycles. This is the only module that knows the MCP library, which changes fast.

mod convert;
pub mod http;
mod progress;
mod skills;
pub mod stdio;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cordon_catalog::SkillFolders;
use cordon_policy::Requester;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, GetSkillRequestParams, GetSkillResult, Implementation,
    InitializeRequestParams, InitializeResult, ListResourcesResult, ListSkillsResult, ListToolsResult,
    PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult,
    ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use tokio_util::sync::CancellationToken;

use crate::Daemon;

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;
type Result<T> = std::result::Result<T, ErrorData>;

/// Serves one stdio connection, one HTTP session, or one request that has no session.
struct Server {
    daemon: Arc<Daemon>,
    /// None over HTTP, where each request brings its own.
    caller: Option<Requester>,
    closing: CancellationToken,
    announces_changes: AtomicBool,
}

impl Server {
    fn new(daemon: Arc<Daemon>, caller: Option<Requester>) -> Self {
        let closing = daemon.stopping.child_token();
        Self { daemon, caller, closing, announces_changes: AtomicBool::new(false) }
    }

    /// Runs the work on another thread, since it reads the disk.
    async fn with_skills<T: Send + 'static>(
        &self,
        work: impl FnOnce(&SkillFolders) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let folders = Arc::clone(&self.daemon.skills);
        let done = tokio::task::spawn_blocking(move || work(&folders)).await;
        done.map_err(|error| ErrorData::internal_error(error.to_string(), None))?
    }

    /// Announces changed tools to a client that began with `initialize`. The others ask with `subscriptions/listen`.
    fn announce_changes(&self, peer: Peer<RoleServer>) {
        if self.announces_changes.swap(true, Ordering::Relaxed) {
            return;
        }
        let mut tools = self.daemon.catalog.tool_changes();
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(async move {
            while tools.changed().await.is_ok() {
                // Over HTTP this fails while the client has no stream open, which it may open later.
                let _ = peer.notify_tool_list_changed().await;
            }
        }));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        ServerConfig::new(tools.enable_resources().enable_skills().build())
            .with_server_info(Implementation::new("cordon", cordon_protocol::version().to_string()))
    }

    async fn initialize(
        &self,
        mut request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult> {
        let result = self.negotiate_initialize(&request)?;
        request.protocol_version = result.protocol_version.clone();
        context.peer.set_peer_info(request);
        Ok(result)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.announce_changes(context.peer);
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<ListToolsResult> {
        let tools = self.daemon.tools().map_err(convert::error)?;
        Ok(ListToolsResult::with_all_items(tools.into_iter().map(convert::tool).collect()))
    }

    async fn list_skills(&self, _: Page, _: Context) -> Result<ListSkillsResult> {
        self.with_skills(skills::list).await.map(ListSkillsResult::with_all_items)
    }

    async fn get_skill(&self, request: GetSkillRequestParams, _: Context) -> Result<GetSkillResult> {
        self.with_skills(move |folders| skills::get(folders, &request.uri)).await.map(GetSkillResult::new)
    }

    async fn list_resources(&self, _: Page, _: Context) -> Result<ListResourcesResult> {
        self.with_skills(skills::resources).await.map(ListResourcesResult::with_all_items)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse> {
        let contents = self.with_skills(move |folders| skills::read(folders, &request.uri)).await?;
        Ok(ReadResourceResult::new(vec![contents]).into())
    }

    /// The library checks a request's `Mcp-Param-*` headers against this.
    fn get_tool(&self, name: &str) -> Option<rmcp::model::Tool> {
        self.daemon.tool(name).map(convert::tool)
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse> {
        let parts = context.extensions.get::<::http::request::Parts>();
        let by_http = parts.and_then(|parts| crate::panes::requester(parts).ok());
        let caller = self.caller.as_ref().or(by_http.as_ref());
        let caller = caller.ok_or_else(|| ErrorData::internal_error("the caller is unknown", None))?;
        let (sink, reports) = progress::channel(&context).unzip();
        let arguments = request.arguments.unwrap_or_default();
        // The call is boxed, since each future that wraps it would copy all of it.
        let call = Box::pin(self.daemon.call(caller, &request.name, arguments, sink));
        let call = progress::forward(reports, crate::unless_closed(&self.closing, call));
        match context.ct.run_until_cancelled(call).await {
            Some(result) => Ok(convert::result(result.map_err(convert::error)?).into()),
            None => Err(ErrorData::internal_error("the call was cancelled", None)),
        }
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.supported_by(&self.get_info().capabilities))
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<()> {
        let mut tools = self.daemon.catalog.tool_changes();
        // The list may have changed while no daemon ran.
        if subscription.request_context().extensions.get::<stdio::Resumed>().is_some() {
            tools.mark_changed();
        }
        loop {
            tokio::select! {
                Ok(()) = tools.changed() => drop(subscription.sink().notify_tool_list_changed().await),
                () = subscription.cancelled() => return Ok(()),
                () = self.closing.cancelled() => return Ok(()),
            }
        }
    }
}
