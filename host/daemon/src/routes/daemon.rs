use std::path::{Path, PathBuf};

use axum::Json;
use cordon_home::project;
use cordon_protocol::Error;
use cordon_protocol::audit::Entry;
use cordon_protocol::daemon::{Status, Token, TokenRequest};

use super::{App, Body, Reply, blocking};
use crate::tokens::Bearer;

pub async fn status(daemon: App) -> Json<Status> {
    let version = Some(cordon_protocol::version().to_string());
    Json(Status { running: true, pid: Some(std::process::id()), url: Some(daemon.url.clone()), version })
}

pub async fn stop(daemon: App) -> Json<()> {
    daemon.stopping.cancel();
    Json(())
}

pub async fn token(daemon: App, Body(request): Body<TokenRequest>) -> Reply<Token> {
    blocking(move || {
        let project = request.project.map(|folder| checkout_of(&folder, &daemon.home.user)).transpose()?;
        let bearer = project.clone().map_or(Bearer::Owner, Bearer::ProjectAgent);
        let (token, is_new) = daemon.tokens.issue(bearer, request.rotate)?;
        if is_new {
            let holder =
                project.as_ref().map_or("the owner".into(), |checkout| checkout.display().to_string());
            daemon.audit.record_now(Entry::change(None, format!("made a token for {holder}")));
        }
        Ok(Token { token, project, url: daemon.url.clone() })
    })
    .await
}

fn checkout_of(folder: &Path, user: &Path) -> Result<PathBuf, Error> {
    let found = project::find(folder, user).filter(|_| folder.is_absolute());
    let remedy = "name a folder that exists, and is not your home folder or above it";
    let refusal = || Error::invalid(format!("{} is not a project: {remedy}", folder.display()));
    Ok(found.ok_or_else(refusal)?.checkout)
}
