//! The requests that delete or expose something. An API that is not listed is taken for the developer's own.

use super::Request;
use crate::judge::Judge;
use crate::options::{after, is_one_of};
use crate::programs::sql;
use crate::rules::*;

struct Endpoint {
    /// None for a request that is free although a later row fits it.
    rule: Option<&'static Rule>,
    hosts: &'static str,
    methods: &'static str,
    /// How the parts of the path start, written as a table's words are.
    path: &'static str,
    /// What the query or a body must hold, without its spaces and quotes.
    content: &'static str,
}

const fn endpoint(
    rule: &'static Rule,
    hosts: &'static str,
    methods: &'static str,
    path: &'static str,
) -> Endpoint {
    Endpoint { rule: Some(rule), hosts, methods, path, content: "" }
}

const fn free(hosts: &'static str, path: &'static str) -> Endpoint {
    Endpoint { rule: None, hosts, methods: "DELETE", path, content: "" }
}

impl Endpoint {
    const fn holding(self, content: &'static str) -> Self {
        Self { content, ..self }
    }
}

const FORGES: &str = "api.github.com|gitlab.*|api.bitbucket.org|codeberg.org";
const REGISTRIES: &str = "registry.npmjs.org|crates.io|rubygems.org|hub.docker.com";
const HOSTING: &str = "api.vercel.com|api.netlify.com|api.heroku.com|api.machines.dev|api.cloudflare.com|\
    api.digitalocean.com|api.hetzner.cloud|api.linode.com|api.render.com|api.supabase.com";
const ELASTICSEARCH: &str = "*:9200|*:9243|*elastic*|*opensearch*|*.es.*|es.*";
const GOES_PUBLIC: &str = "*private[=:]false*|*visibility[=:]public*";
const FIREBASE: &str = "*.firebaseio.com|*.firebasedatabase.app";

/// The first row that fits decides.
const ENDPOINTS: &[Endpoint] = &[
    // These are small, and easy to put back.
    free(
        FORGES,
        ".. comments|reactions|labels|assignees|requested_reviewers|reviews|caches|subscription|starred",
    ),
    endpoint(DROP_HISTORY, FORGES, "DELETE", ".. git refs"),
    endpoint(FORCE_PUSH, FORGES, "PATCH", ".. git refs").holding("*force[=:]true*"),
    endpoint(INFRA_DESTROY, FORGES, "DELETE", "repos * * $"),
    endpoint(FORGE_DELETE, FORGES, "DELETE", ""),
    endpoint(FORGE_DELETE, FORGES, "POST", "graphql")
        .holding("*mutation*deleteRef(*|*mutation*deleteIssue(*"),
    endpoint(FORGE_DELETE, FORGES, "POST", "repos * * transfer $"),
    endpoint(FORGE_DELETE, FORGES, "PATCH", "repos * * $").holding("*archived[=:]true*"),
    endpoint(MAKE_PUBLIC, FORGES, "PATCH|POST", "repos * * $").holding(GOES_PUBLIC),
    endpoint(MAKE_PUBLIC, FORGES, "PUT", ".. projects * $").holding(GOES_PUBLIC),
    endpoint(UNPUBLISH, REGISTRIES, "DELETE", ""),
    endpoint(HOSTING_DELETE, HOSTING, "DELETE", ""),
    free(ELASTICSEARCH, ".. _doc|_search|_pit|_async_search"),
    endpoint(DATASTORE_DELETE, ELASTICSEARCH, "DELETE", "*"),
    endpoint(DATASTORE_DELETE, "*", "POST", ".. _delete_by_query"),
    endpoint(DATASTORE_DELETE, "*", "DELETE", "_all"),
    // Qdrant and Typesense.
    endpoint(DATASTORE_DELETE, "*:6333|*qdrant*|*:8108|*typesense*", "DELETE", "collections * $"),
    endpoint(DATASTORE_DELETE, "*", "POST", "collections * points delete").holding("*filter*"),
    // CouchDB.
    endpoint(DATASTORE_DELETE, "*:5984|*:6984|*couch*|*cloudant*", "DELETE", "* $"),
    endpoint(DATASTORE_DELETE, FIREBASE, "DELETE", ""),
    endpoint(DATASTORE_DELETE, FIREBASE, "PUT", ".json"),
    endpoint(DATASTORE_DELETE, "firestore.googleapis.com|api.pinecone.io|*.algolia.net", "DELETE", ""),
    // Meilisearch.
    endpoint(DATASTORE_DELETE, "*:7700|*meili*", "DELETE", "indexes * $"),
    endpoint(DATASTORE_DELETE, "*:7700|*meili*", "DELETE", "indexes * documents $"),
    // Weaviate and Chroma.
    endpoint(DATASTORE_DELETE, "*", "DELETE", "v1 schema * $"),
    endpoint(DATASTORE_DELETE, "*chroma*", "POST", "api v1|v2 .. reset"),
    endpoint(DATASTORE_DELETE, "*", "GET|POST", "solr")
        .holding("*action=DELETE*|*<delete><query>*|*delete:{query*"),
    // InfluxDB and Prometheus.
    endpoint(DATASTORE_DELETE, "*:8086|*influx*", "POST", "api v2 delete"),
    endpoint(DATASTORE_DELETE, "*:8086|*influx*", "DELETE", "api v2 buckets"),
    endpoint(DATASTORE_DELETE, "*", "POST|PUT", ".. tsdb delete_series"),
    // Consul and RabbitMQ.
    endpoint(DATASTORE_DELETE, "*", "DELETE", "v1 kv").holding("*recurse*"),
    endpoint(DATASTORE_DELETE, "*:15672|*rabbit*", "DELETE", "api queues|vhosts"),
    // With a filter such as `id=eq.1`, Supabase deletes only that row.
    Endpoint { content: "*=eq.*|*=in.*", ..free("*.supabase.co", "rest") },
    endpoint(DATASTORE_DELETE, "*.supabase.co", "DELETE", "rest|storage"),
];

/// These take SQL as a request's body.
const SQL_HOSTS: &str = "*:8123|*clickhouse*";

pub fn judge(judge: &mut Judge, request: &Request, host: &str, path: &str) {
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    // Solr is the one service that also deletes on a GET, and most requests are those.
    if request.method == "GET" && query.is_empty()
        || !judge.spend(request.bodies.iter().map(|body| body.len()).sum())
    {
        return;
    }
    let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    let holds = |content: &str| {
        let mut texts = request.bodies.iter().chain([&query]);
        content.is_empty() || texts.any(|text| is_one_of(&text.replace([' ', '\n', '"'], ""), content))
    };
    let fits = |endpoint: &&Endpoint| {
        is_one_of(&request.method, endpoint.methods)
            && is_one_of(host, endpoint.hosts)
            && after(&parts, endpoint.path).is_some()
            && holds(endpoint.content)
    };
    if let Some(rule) = ENDPOINTS.iter().find(fits).and_then(|endpoint| endpoint.rule) {
        judge.flag(rule);
    }
    let has_sql = is_one_of(host, SQL_HOSTS);
    judge.flag_if(has_sql && request.bodies.iter().any(|body| sql::destroys(body, false)), SQL_DESTROY);
}
