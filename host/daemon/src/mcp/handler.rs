//! Each of MCP's requests, as one of Cordon's operations or as a request to a server.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CompleteRequestParams, CompleteResult, DiscoverResult,
    GetPromptRequestParams, GetPromptResponse, GetSkillRequestParams, GetSkillResult, Implementation,
    InitializeRequestParams, InitializeResult, ListPromptsResult, ListResourceTemplatesResult,
    ListResourcesResult, ListSkillsResult, ListToolsResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ResourceUpdatedNotificationParam,
    ServerCapabilities, ServerConfig, SetLevelRequestParams, SubscribeRequestParams, SubscriptionFilter,
    UnsubscribeRequestParams,
};
use rmcp::service::{NotificationContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::changes::{Change, Changes, watch_resource};
use super::relay::{self, Relayed, Resumed, value};
use super::{Context, Result, Server, convert, progress, skills, stdio};

type Page = Option<PaginatedRequestParams>;

/// The most resources that one client may subscribe to.
const MAX_SUBSCRIPTIONS: usize = 256;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = (ServerCapabilities::builder().enable_tools().enable_tool_list_changed())
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_resources_subscribe()
            .enable_completions()
            .enable_logging()
            .enable_skills();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("cordon", cordon_protocol::version().to_string()))
    }

    async fn initialize(
        &self,
        mut request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult> {
        let mut result = self.negotiate_initialize(&request)?;
        result.instructions = self.daemon.servers.instructions(&self.requester(&context)?.caller);
        request.protocol_version = result.protocol_version.clone();
        context.peer.set_peer_info(request);
        Ok(result)
    }

    async fn discover(&self, context: Context) -> Result<DiscoverResult> {
        let mut result =
            DiscoverResult::from_server_info(self.supported_protocol_versions().into(), self.get_info());
        result.instructions = self.daemon.servers.instructions(&self.requester(&context)?.caller);
        Ok(result)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.announce_changes(
            context.peer,
            self.requester_in(&context.extensions).map(|requester| requester.caller),
        );
    }

    async fn list_tools(&self, _: Page, context: Context) -> Result<ListToolsResult> {
        let tools = self.daemon.tools(&self.requester(&context)?.caller).map_err(convert::error)?;
        Ok(ListToolsResult::with_all_items(tools.into_iter().map(convert::tool).collect()))
    }

    /// The library checks a request's `Mcp-Param-*` headers against this.
    fn get_tool(&self, name: &str) -> Option<rmcp::model::Tool> {
        self.daemon.tool(name).map(convert::tool)
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse> {
        if self.daemon.catalog.installed().is_ok_and(|set| set.server_tools.contains_key(&*request.name)) {
            return Box::pin(self.call_server(request, context)).await;
        }
        let caller = self.requester(&context)?;
        let (sink, reports) = progress::channel(&context).unzip();
        let arguments = request.arguments.unwrap_or_default();
        // The call is boxed, since each future that wraps it would copy all of it.
        let call = Box::pin(self.daemon.call(&caller, &request.name, arguments, sink));
        let call = progress::forward(reports, crate::unless_closed(&self.closing, call));
        match context.ct.run_until_cancelled(call).await {
            Some(result) => Ok(convert::result(result.map_err(convert::error)?).into()),
            None => Err(ErrorData::internal_error("the call was cancelled", None)),
        }
    }

    async fn list_prompts(&self, _: Page, context: Context) -> Result<ListPromptsResult> {
        let prompts =
            self.daemon.servers.prompts(&self.requester(&context)?.caller).map_err(convert::error)?;
        Ok(ListPromptsResult::with_all_items(relay::items(prompts).collect()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse> {
        let params =
            relay::params(&context, [("name", value(request.name)), ("arguments", value(request.arguments))]);
        let begin =
            async || self.daemon.servers.get_prompt(&self.client(&context)?, params).map_err(convert::error);
        let resumed = Resumed { state: request.request_state, responses: request.input_responses };
        Ok(match Box::pin(self.relay(&context, resumed, begin)).await? {
            Relayed::Done(answer) => GetPromptResponse::Complete(relay::result(answer)?),
            Relayed::InputRequired(questions) => questions.into(),
        })
    }

    async fn complete(&self, request: CompleteRequestParams, context: Context) -> Result<CompleteResult> {
        let fields = [
            ("ref", value(request.r#ref)),
            ("argument", value(request.argument)),
            ("context", value(request.context)),
        ];
        let exchange =
            self.daemon.servers.complete(&self.client(&context)?, relay::params(&context, fields)).await;
        match exchange.map_err(convert::error)? {
            Some(exchange) => relay::result(Box::pin(exchange.finish_alone()).await),
            None => Ok(CompleteResult::default()),
        }
    }

    async fn set_level(&self, request: SetLevelRequestParams, _: Context) -> Result<()> {
        *self.log_level.lock() = json!(request.level);
        Ok(())
    }

    async fn list_skills(&self, _: Page, _: Context) -> Result<ListSkillsResult> {
        self.with_skills(skills::list).await.map(ListSkillsResult::with_all_items)
    }

    async fn get_skill(&self, request: GetSkillRequestParams, _: Context) -> Result<GetSkillResult> {
        self.with_skills(move |folders| skills::get(folders, &request.uri)).await.map(GetSkillResult::new)
    }

    async fn list_resources(&self, _: Page, context: Context) -> Result<ListResourcesResult> {
        let mut resources = self.with_skills(skills::resources).await?;
        let of_servers = Box::pin(self.daemon.servers.resources(&self.client(&context)?)).await;
        resources.extend(relay::items(of_servers.map_err(convert::error)?));
        Ok(ListResourcesResult::with_all_items(resources))
    }

    async fn list_resource_templates(
        &self,
        _: Page,
        context: Context,
    ) -> Result<ListResourceTemplatesResult> {
        let templates = Box::pin(self.daemon.servers.resource_templates(&self.client(&context)?)).await;
        Ok(ListResourceTemplatesResult::with_all_items(
            relay::items(templates.map_err(convert::error)?).collect(),
        ))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse> {
        let uri = request.uri;
        if uri.starts_with("skill://") {
            let contents = self.with_skills(move |folders| skills::read(folders, &uri)).await?;
            return Ok(ReadResourceResult::new(vec![contents]).into());
        }
        let begin = async || {
            let exchange = self.daemon.servers.read_resource(&self.client(&context)?, &uri).await;
            exchange.map_err(|error| convert::resource_error(error, &uri))
        };
        let resumed = Resumed { state: request.request_state, responses: request.input_responses };
        Ok(match Box::pin(self.relay(&context, resumed, begin)).await? {
            Relayed::Done(answer) => ReadResourceResponse::Complete(relay::result(answer)?),
            Relayed::InputRequired(questions) => questions.into(),
        })
    }

    async fn subscribe(
        &self,
        SubscribeRequestParams { uri, .. }: SubscribeRequestParams,
        context: Context,
    ) -> Result<()> {
        if self.subscriptions.lock().len() >= MAX_SUBSCRIPTIONS {
            return Err(ErrorData::invalid_params(
                format!("a client may have {MAX_SUBSCRIPTIONS} subscriptions"),
                None,
            ));
        } else if uri.starts_with("skill://") {
            return Ok(());
        }
        let (changed, mut changes) = mpsc::channel(1);
        let watching =
            Box::pin(watch_resource(Arc::clone(&self.daemon), self.client(&context)?, uri.clone(), changed))
                .await;
        let watching = watching.map_err(|error| convert::resource_error(error, &uri))?;
        let telling = async move {
            while let Some(uri) = changes.recv().await {
                let _ =
                    context.peer.notify_resource_updated(ResourceUpdatedNotificationParam::new(uri)).await;
            }
        };
        let ended = self.closing.child_token();
        self.subscriptions.lock().insert(uri, ended.clone().drop_guard());
        tokio::spawn(ended.run_until_cancelled_owned(async { tokio::join!(watching, telling) }));
        Ok(())
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Result<()> {
        self.subscriptions.lock().remove(&request.uri);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = requested.supported_by(&self.get_info().capabilities);
        accepted.resource_subscriptions.iter_mut().for_each(|uris| uris.truncate(MAX_SUBSCRIPTIONS));
        Some(accepted)
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<()> {
        let context = subscription.request_context();
        let client = self.client(context)?;
        let mut changes = Changes::new(&self.daemon, Some(client.caller.clone()));
        if context.extensions.get::<stdio::Resumed>().is_some() {
            changes.assume_tools_changed();
        }
        let (changed, mut resources) = mpsc::channel(1);
        let mut watching = JoinSet::new();
        for uri in subscription.accepted().resource_subscriptions.iter().flatten() {
            let subscribing =
                watch_resource(Arc::clone(&self.daemon), client.clone(), uri.clone(), changed.clone());
            watching.spawn(async {
                subscribing.await.ok()?.await;
                Some(())
            });
        }
        // The sink refuses what the client has not asked for.
        let sink = subscription.sink();
        loop {
            let _ = tokio::select! {
                change = changes.next() => match change {
                    Change::Tools => sink.notify_tool_list_changed().await,
                    Change::Prompts => sink.notify_prompt_list_changed().await,
                    Change::Resources => sink.notify_resource_list_changed().await,
                },
                Some(uri) = resources.recv() => sink.notify_resource_updated(uri).await,
                () = subscription.cancelled() => return Ok(()),
                () = self.closing.cancelled() => return Ok(()),
            };
        }
    }
}

impl Server {
    async fn call_server(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse> {
        let CallToolRequestParams { name, arguments, request_state, input_responses, .. } = request;
        let begin = async || {
            let params =
                || relay::params(&context, [("arguments", Some(arguments.unwrap_or_default().into()))]);
            let exchange = self.daemon.servers.call_tool(&self.client(&context)?, &name, params);
            exchange
                .map_err(convert::error)?
                .ok_or_else(|| ErrorData::invalid_params("the tool has just been removed", None))
        };
        Ok(
            match self
                .relay(&context, Resumed { state: request_state, responses: input_responses }, begin)
                .await?
            {
                Relayed::Done(answer) => relay::tool_result(answer)?.into(),
                Relayed::InputRequired(questions) => questions.into(),
            },
        )
    }
}
