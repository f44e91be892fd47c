use axum::Json;
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use cordon_bridge::{Ending, Sender};
use cordon_policy::Caller;
use cordon_protocol::ui::{self, Command, Ran, StateQuery};
use cordon_protocol::{Error, ErrorCode};
use http::{StatusCode, header};

use super::{App, Body, Failed, Query, Who};

fn sender(caller: Caller) -> Sender {
    Sender { caller, extension: None, credential: None }
}

/// The bridge's refusals are plain text.
pub async fn reshape(request: Request, next: Next) -> Response {
    let is_bridge = request.uri().path().starts_with("/api/ui/");
    let mut response = next.run(request).await;
    let error = response.extensions_mut().remove::<Error>();
    let Some(error) = error.filter(|error| is_bridge && error.code != ErrorCode::Version) else {
        return response;
    };
    let challenge = response.headers_mut().remove(header::WWW_AUTHENTICATE);
    let challenge = challenge.map(|challenge| [(header::WWW_AUTHENTICATE, challenge)]);
    let no_sniffing = [(header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (response.status(), challenge, no_sniffing, error.message + "\n").into_response()
}

pub async fn state(daemon: App, caller: Who, Query(query): Query<StateQuery>) -> Json<ui::State> {
    let sender = sender(caller.0);
    match daemon.stopping.run_until_cancelled(daemon.bridge.state(&sender, query.after)).await {
        Some(state) => Json(state),
        None => Json(daemon.bridge.state(&sender, None).await),
    }
}

pub async fn run(
    daemon: App,
    caller: Who,
    Body(command): Body<Command>,
) -> Result<(StatusCode, Json<Ran>), Failed> {
    let (ending, ran) = daemon.bridge.run(&sender(caller.0), command).await?;
    let status = match ending {
        Ending::Answered => StatusCode::OK,
        Ending::TimedOut => StatusCode::GATEWAY_TIMEOUT,
        Ending::Disconnected => StatusCode::BAD_GATEWAY,
    };
    Ok((status, Json(ran)))
}
