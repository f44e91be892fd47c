use std::sync::Arc;

use axum::routing::{get, patch, put};
use axum::{Json, Router};
use cordon_protocol::Object;
use cordon_protocol::channel::{
    Channel, ChannelChange, ChannelId, InstalledAssistant, NewChannel, OpenPane, Removal, SideChat,
};
use cordon_protocol::project::{
    Browse, Diff, DiffQuery, File, FileQuery, GitStatus, Listing, Paths, Remembered, Save,
};
use cordon_protocol::window::SavedLayout;

use super::{App, Body, Named, Query, Reply, blocking};
use crate::Daemon;

type Id = Named<ChannelId>;
type Pane = Named<(ChannelId, String)>;

pub fn router() -> Router<Arc<Daemon>> {
    Router::new()
        .route("/api/assistants", get(assistants))
        .route("/api/channels", get(list).post(create))
        .route("/api/channels/{id}", patch(change).delete(remove))
        .route("/api/channels/{id}/layout", get(layout).put(save_layout))
        .route("/api/channels/{id}/panes/{pane}", put(open_pane).delete(close_pane))
        .route("/api/channels/{id}/files", get(list_folder))
        .route("/api/channels/{id}/paths", get(paths))
        .route("/api/channels/{id}/file", get(read_file).put(save_file))
        .route("/api/channels/{id}/git", get(git_status))
        .route("/api/channels/{id}/git/diff", get(git_diff))
        .route("/api/channels/{id}/memory", get(memory))
}

async fn assistants(daemon: App) -> Json<Vec<InstalledAssistant>> {
    Json(daemon.channels.assistants())
}

async fn list(daemon: App) -> Reply<Vec<Channel>> {
    Ok(Json(daemon.channels.list().await?))
}

async fn create(daemon: App, Body(new): Body<NewChannel>) -> Reply<Channel> {
    Ok(Json(daemon.channels.create(new).await?))
}

async fn change(daemon: App, Named(id): Id, Body(change): Body<ChannelChange>) -> Reply<Channel> {
    Ok(Json(daemon.channels.change(id, change).await?))
}

async fn remove(daemon: App, Named(id): Id, Query(removal): Query<Removal>) -> Reply<()> {
    Ok(Json(daemon.channels.remove(id, removal.force).await?))
}

async fn layout(daemon: App, Named(id): Id) -> Reply<Option<Object>> {
    blocking(move || daemon.channels.layout(id)).await
}

async fn save_layout(daemon: App, Named(id): Id, Body(saved): Body<SavedLayout>) -> Reply<()> {
    blocking(move || daemon.channels.save_layout(id, saved)).await
}

async fn open_pane(
    daemon: App,
    Named((id, pane)): Pane,
    Body(open): Body<OpenPane>,
) -> Reply<Option<SideChat>> {
    Ok(Json(daemon.channels.open_pane(id, pane, open.open_mode).await?))
}

async fn close_pane(daemon: App, Named((id, pane)): Pane) -> Reply<()> {
    Ok(Json(daemon.channels.close_pane(id, pane).await?))
}

async fn list_folder(daemon: App, Named(id): Id, Query(query): Query<FileQuery>) -> Reply<Listing> {
    blocking(move || daemon.channels.list_folder(id, &query.path)).await
}

async fn paths(daemon: App, Named(id): Id) -> Reply<Paths> {
    Ok(Json(daemon.channels.paths(id).await?))
}

async fn read_file(daemon: App, Named(id): Id, Query(query): Query<FileQuery>) -> Reply<File> {
    blocking(move || daemon.channels.read_file(id, &query)).await
}

async fn save_file(daemon: App, Named(id): Id, Body(save): Body<Save>) -> Reply<File> {
    blocking(move || daemon.channels.save_file(id, save)).await
}

async fn git_status(daemon: App, Named(id): Id) -> Reply<Option<GitStatus>> {
    Ok(Json(daemon.channels.git_status(id).await?))
}

async fn git_diff(daemon: App, Named(id): Id, Query(query): Query<DiffQuery>) -> Reply<Diff> {
    Ok(Json(daemon.channels.git_diff(id, query).await?))
}

async fn memory(daemon: App, Named(id): Id, Query(browse): Query<Browse>) -> Reply<Vec<Remembered>> {
    blocking(move || daemon.memory.browse(&daemon.channels.owner_in(id)?, browse)).await
}
