use cordon_protocol::audit::{self, Entry};

use super::{App, Query, Reply, blocking};

pub async fn read(daemon: App, Query(query): Query<audit::Query>) -> Reply<Vec<Entry>> {
    let mut written = daemon.audit.subscribe();
    loop {
        let audit = daemon.audit.clone();
        let own_query = query.clone();
        let entries = blocking(move || Ok(audit.read(&own_query)?)).await?;
        let should_wait = query.wait && entries.is_empty();
        if !should_wait || daemon.stopping.run_until_cancelled(written.changed()).await.is_none() {
            return Ok(entries);
        }
    }
}
