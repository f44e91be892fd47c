use axum::Json;
use cordon_protocol::Object;
use cordon_protocol::tool::{Tool, ToolResult};

use super::{App, Body, Named, Reply, Who};
use crate::panes::Asker;

pub async fn list(daemon: App, caller: Who) -> Reply<Vec<Tool>> {
    Ok(Json(daemon.tools(&caller)?))
}

pub async fn call(
    daemon: App,
    Asker(asker): Asker,
    Named(name): Named<String>,
    Body(arguments): Body<Object>,
) -> Reply<ToolResult> {
    Ok(Json(crate::unless_closed(&daemon.stopping, daemon.call(&asker, &name, arguments, None)).await?))
}
