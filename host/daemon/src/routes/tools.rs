use axum::extract::State;
use axum::{Extension, Json};
use cordon_policy::Caller;
use cordon_protocol::Object;
use cordon_protocol::tool::{Tool, ToolResult};

use super::{App, Body, Named, Reply};

pub async fn list(State(daemon): App) -> Reply<Vec<Tool>> {
    Ok(Json(daemon.extensions.tools()?))
}

pub async fn call(
    State(daemon): App,
    Extension(caller): Extension<Caller>,
    Named(name): Named<String>,
    Body(arguments): Body<Object>,
) -> Reply<ToolResult> {
    Ok(Json(
        crate::unless_closed(&daemon.stopping, daemon.extensions.call(&caller, &name, arguments, None))
            .await?,
    ))
}
