//! Messages by HTTP POST, and who may talk to a server at all.

mod access;

use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};

pub use self::access::{Access, MIN_TOKEN_CHARS};
use crate::{Inlet, MAX_MESSAGE_BYTES, Message};

/// A sender has this long for its body, since it holds room that others wait for.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// `POST /api/events`. It answers with a [`Receipt`](crate::Receipt) once that is durable. With no
/// inlet it says that the server is read-only.
pub fn routes(inlet: Option<Inlet>) -> Router {
    Router::new().route("/api/events", post(receive)).with_state(inlet)
}

/// The answer to a method that a route does not have.
#[doc(hidden)]
pub async fn wrong_method() -> Response {
    refusal(
        StatusCode::METHOD_NOT_ALLOWED,
        "this address takes another method; see the header Allow",
    )
}

/// The answer of every route that fails: JSON with the message as `error`.
#[doc(hidden)]
pub fn refusal(status: StatusCode, message: impl ToString) -> Response {
    (status, Json(serde_json::json!({ "error": message.to_string() }))).into_response()
}

async fn receive(State(inlet): State<Option<Inlet>>, request: Request) -> Response {
    let Some(inlet) = inlet else {
        return refusal(StatusCode::FORBIDDEN, "this server is read-only");
    };
    let (head, body) = request.into_parts();
    let text = |name: &str| head.headers.get(name).and_then(|it| it.to_str().ok());
    let kind =
        text(header::CONTENT_TYPE.as_str()).and_then(|it| it.split(';').next()).unwrap_or_default();
    // No page of another site can send these types without asking first.
    if !["json", "jsonl", "jsonlines", "xml"]
        .iter()
        .any(|it| kind.trim().to_lowercase().ends_with(it))
    {
        let advice =
            "set Content-Type to application/json, application/x-ndjson or application/xml";
        return refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, advice);
    }
    if text(header::CONTENT_ENCODING.as_str()).is_some_and(|it| it != "identity") {
        return refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send the events without compression");
    }
    let too_large = || {
        let message = format!(
            "a request holds at most {} MiB; send the events in several",
            MAX_MESSAGE_BYTES >> 20
        );
        refusal(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    let length = text(header::CONTENT_LENGTH.as_str()).and_then(|it| it.parse().ok());
    if length > Some(MAX_MESSAGE_BYTES) {
        return too_large();
    }
    let room = inlet.room(length.unwrap_or(MAX_MESSAGE_BYTES)).await;
    let body =
        match tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(body, MAX_MESSAGE_BYTES))
            .await
        {
            Ok(Ok(body)) => body,
            Ok(Err(_)) if length.is_none() => return too_large(),
            Ok(Err(error)) => return refusal(StatusCode::BAD_REQUEST, error),
            Err(_) => return refusal(StatusCode::REQUEST_TIMEOUT, "the body took too long"),
        };
    let key = text("idempotency-key").map(String::from);
    match room.send(Message { key, ..Message::new("HTTP", body) }).await {
        Ok(receipt) if receipt.stored + receipt.duplicates == 0 && !receipt.rejected.is_empty() => {
            (StatusCode::UNPROCESSABLE_ENTITY, Json(receipt)).into_response()
        }
        Ok(receipt) => Json(receipt).into_response(),
        Err(error) => refusal(StatusCode::SERVICE_UNAVAILABLE, error),
    }
}
