use axum::Json;
use cordon_protocol::Object;
use cordon_protocol::tool::{Tool, ToolResult};

use super::{App, Body, Named, Reply};
use crate::panes::Asker;

pub async fn list(daemon: App) -> Reply<Vec<Tool>> {
    Ok(Json(daemon.tools()?))
}

pub async fn call(
    daemon: App,
    Asker(asker): Asker,
    Named(name): Named<String>,
    Body(arguments): Body<Object>,
) -> Reply<ToolResult> {
    Ok(Json(crate::unless_closed(&daemon.stopping, daemon.call(&asker, &name, arguments, None)).await?))
}
