//! Carries a guest's progress reports to the client that asked for them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use cordon_protocol::tool::Progress;
use cordon_runtime::ProgressSink;
use parking_lot::Mutex;
use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use tokio::sync::Notify;

/// This many reports pass as they come. After them only the newest does, once in each interval.
const BURST: usize = 32;
const INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Queue {
    waiting: Mutex<VecDeque<Progress>>,
    has_more: Notify,
}

pub struct Reports {
    queue: Arc<Queue>,
    peer: Peer<RoleServer>,
    token: ProgressToken,
}

/// None unless the request has a progress token.
pub fn channel(context: &RequestContext<RoleServer>) -> Option<(ProgressSink, Reports)> {
    let token = context.meta.get_progress_token()?;
    let reports = Reports { queue: Arc::default(), peer: context.peer.clone(), token };
    let queue = reports.queue.clone();
    let sink = Box::new(move |progress| {
        let mut waiting = queue.waiting.lock();
        waiting.truncate(BURST - 1);
        waiting.push_back(progress);
        queue.has_more.notify_one();
    });
    Some((sink, reports))
}

/// Runs the call, and sends its reports before its result.
pub async fn forward<T>(reports: Option<Reports>, call: impl Future<Output = T>) -> T {
    match reports {
        Some(reports) => Box::pin(forward_all(reports, call)).await,
        None => call.await,
    }
}

async fn forward_all<T>(reports: Reports, call: impl Future<Output = T>) -> T {
    let mut call = std::pin::pin!(call);
    let mut sent = 0;
    loop {
        let pause = if sent < BURST { Duration::ZERO } else { INTERVAL };
        let more = async {
            reports.queue.has_more.notified().await;
            tokio::time::sleep(pause).await;
        };
        let result = tokio::select! {
            biased;
            result = &mut call => Some(result),
            () = more => None,
        };
        let waiting = std::mem::take(&mut *reports.queue.waiting.lock());
        let outdated = if sent < BURST { 0 } else { waiting.len().saturating_sub(1) };
        for progress in waiting.into_iter().skip(outdated) {
            reports.send(progress).await;
            sent += 1;
        }
        if let Some(result) = result {
            return result;
        }
    }
}

impl Reports {
    async fn send(&self, Progress { done, total, message }: Progress) {
        let mut report = ProgressNotificationParam::new(self.token.clone(), done);
        (report.total, report.message) = (total, message);
        let _ = self.peer.notify_progress(report).await;
    }
}
