//! Carries a guest's progress reports to the client that asked for them.

use std::time::Duration;

use cordon_extensions::ProgressSink;
use cordon_protocol::tool::Progress;
use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use tokio::sync::mpsc;

/// This many reports pass as they come. After them only the newest does, once in each interval.
const BURST: usize = 32;
const INTERVAL: Duration = Duration::from_millis(50);

pub struct Reports {
    receiver: mpsc::Receiver<Progress>,
    peer: Peer<RoleServer>,
    token: ProgressToken,
}

/// None unless the request has a progress token.
pub fn channel(context: &RequestContext<RoleServer>) -> Option<(ProgressSink, Reports)> {
    let token = context.meta.get_progress_token()?;
    let (sender, receiver) = mpsc::channel(BURST);
    let sink = Box::new(move |progress| drop(sender.try_send(progress)));
    Some((sink, Reports { receiver, peer: context.peer.clone(), token }))
}

/// Runs the call, and sends its reports before its result.
pub async fn forward<T>(reports: Option<Reports>, call: impl Future<Output = T>) -> T {
    match reports {
        Some(reports) => Box::pin(forward_all(reports, call)).await,
        None => call.await,
    }
}

async fn forward_all<T>(mut reports: Reports, call: impl Future<Output = T>) -> T {
    let mut call = std::pin::pin!(call);
    for sent in 0.. {
        let next = async {
            if sent >= BURST {
                tokio::time::sleep(INTERVAL).await;
            }
            let first = reports.receiver.recv().await?;
            let later = std::iter::from_fn(|| reports.receiver.try_recv().ok()).take(if sent < BURST {
                0
            } else {
                BURST
            });
            Some(later.last().unwrap_or(first))
        };
        tokio::select! {
            biased;
            result = &mut call => {
                reports.receiver.close();
                while let Ok(progress) = reports.receiver.try_recv() {
                    reports.send(progress).await;
                }
                return result;
            }
            Some(progress) = next => reports.send(progress).await,
        }
    }
    call.await
}

impl Reports {
    async fn send(&self, Progress { done, total, message }: Progress) {
        let mut report = ProgressNotificationParam::new(self.token.clone(), done);
        (report.total, report.message) = (total, message);
        let _ = self.peer.notify_progress(report).await;
    }
}
