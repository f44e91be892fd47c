"""The servers that are compared, each with calls that do real work. Every secret here is made up."""

from support import postgres
from support.case import Call, Case, Secret
from support.mock import Reply, mcp_endpoint

# Text outside ASCII shows a wrong length or encoding on the way.
TITLE = "Größe der Planeten 🪐"

UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"

PAGE = Reply(
    f"""<!doctype html><html><head><meta charset="utf-8"><title>Orrery</title>
<link rel="icon" href="data:,"></head>
<body><main><h1>{TITLE}</h1><p>Mars has <b>two</b> moons, which are called Phobos and Deimos.</p>
<button onclick="fetch('/count', {{method: 'POST', body: 'Mars'}}).then(reply => reply.json())
  .then(count => this.textContent = count.moons + ' moons')">Count</button></main></body></html>""",
    "text/html; charset=utf-8",
)
SITE = {"GET orrery.example/": PAGE, "POST orrery.example/count": {"moons": 2}}
WAIT_FOR_COUNT = """async () => {
  const button = document.querySelector('button');
  while (button.textContent === 'Count') await new Promise(resolve => setTimeout(resolve, 20));
  return button.textContent;
}"""

LOCAL = [
    Case(
        "npm:@modelcontextprotocol/server-everything@2026.8.31",
        [
            Call("echo", {"message": TITLE}, TITLE),
            Call("get-sum", {"a": 0.1, "b": 0.2}, "0.30000000000000004"),
            Call("get-tiny-image", {}, "image/png"),
            Call("get-structured-content", {"location": "Chicago"}, "humidity"),
        ],
    ),
    Case(
        "npm:@modelcontextprotocol/server-filesystem@2026.8.31",
        [
            Call("read_text_file", {"path": "${project}/README.md"}, "planets 🪐"),
            Call("create_directory", {"path": "${project}/docs"}, "Successfully"),
            Call(
                "write_file", {"path": "${project}/docs/a.md", "content": f"{TITLE}\nMars\n"}, "Successfully"
            ),
            Call(
                "edit_file",
                {"path": "${project}/docs/a.md", "edits": [{"oldText": "Mars", "newText": "Venus"}]},
                "+Venus",
            ),
            Call(
                "move_file",
                {"source": "${project}/docs/a.md", "destination": "${project}/docs/b.md"},
                "moved",
            ),
            Call("search_files", {"path": "${project}", "pattern": "**/*.md"}, "docs/b.md"),
            Call("list_directory_with_sizes", {"path": "${project}/docs"}, "b.md"),
        ],
        afterwards=("ls -A docs && cat docs/b.md", f"{TITLE}\nVenus"),
    ),
    Case(
        "npm:@modelcontextprotocol/server-memory@2026.8.31",
        [
            Call(
                "create_entities",
                {"entities": [{"name": "Mars", "entityType": "planet", "observations": [TITLE]}]},
                "Mars",
            ),
            Call("search_nodes", {"query": "größe"}, TITLE),
        ],
    ),
    Case(
        "npm:@modelcontextprotocol/server-sequential-thinking@2026.8.31",
        [
            Call(
                "sequentialthinking",
                {
                    "thought": TITLE,
                    "thoughtNumber": number,
                    "totalThoughts": 2,
                    "nextThoughtNeeded": number < 2,
                },
                f'"thoughtHistoryLength": {number}',
            )
            for number in (1, 2)
        ],
    ),
    Case(
        "npm:@modelcontextprotocol/server-postgres@0.6.2",
        [Call("query", {"sql": "select name, moons * 2 as twice from planets order by name"}, "Erde 🌍")],
        arguments=[postgres.URL],
    ),
    Case(
        "pypi:mcp-server-git==2026.10.19",
        [
            Call("git_status", {"repo_path": "${project}"}, "notes.txt"),
            Call("git_create_branch", {"repo_path": "${project}", "branch_name": "moons"}, "moons"),
            Call("git_checkout", {"repo_path": "${project}", "branch_name": "moons"}, "moons"),
            Call("git_add", {"repo_path": "${project}", "files": ["notes.txt"]}, "staged"),
            Call("git_commit", {"repo_path": "${project}", "message": "Count the moons"}, "committed"),
        ],
        afterwards=(
            "git fsck --strict && git status --short && git log --format='%an: %s%d' --name-only",
            "Ada: Count the moons (HEAD -> moons)\n\nnotes.txt",
        ),
        varies=r"\b[0-9a-f]{40}\b",
    ),
    Case(
        "pypi:mcp-server-time==2026.10.19",
        [
            Call(
                "convert_time",
                {"source_timezone": "Asia/Tokyo", "time": "16:30", "target_timezone": "Asia/Kathmandu"},
                "13:15:00+05:45",
            )
        ],
    ),
    Case(
        "npm:next-devtools-mcp@0.4.0",
        [Call("nextjs_call", {"port": "3000", "toolName": "get_routes"}, "/planets")],
        routes={"POST 127.0.0.1:3000/_next/mcp": mcp_endpoint("get_routes", {"appRouter": ["/planets"]})},
    ),
]

WEB = [
    Case(
        "npm:@playwright/mcp@0.0.88",
        [
            Call("browser_navigate", {"url": "http://orrery.example/"}, "Orrery"),
            Call("browser_snapshot", {}, TITLE),
            Call("browser_click", {"element": "the button", "target": "button"}, "click"),
            Call("browser_evaluate", {"function": WAIT_FOR_COUNT}, "2 moons"),
            Call("browser_take_screenshot", {"type": "png"}, "image/png"),
            Call("browser_navigate", {"url": "http://localhost:3000/"}, "Orrery"),
        ],
        grants=["net-private:127.0.0.1:3000"],
        routes=SITE | {"GET localhost:3000/": PAGE},
        afterwards=("head -c 4 .playwright-mcp/*.png | tail -c 3", "PNG"),
        varies=r"\d{4}-\d\d-\d\dT[\d-]+Z",
    ),
    Case(
        "npm:chrome-devtools-mcp@1.13.0",
        [
            Call(
                "navigate_page",
                {"pageId": 1, "url": "http://orrery.example/", "timeout": 60000},
                "orrery.example",
            ),
            Call("take_snapshot", {"pageId": 1}, TITLE),
            Call("click", {"pageId": 1, "uid": "1_6"}, "clicked"),
            Call("evaluate_script", {"pageId": 1, "function": WAIT_FOR_COUNT}, "2 moons"),
        ],
        routes=SITE,
    ),
    Case(
        "pypi:mcp-server-fetch==2026.10.24",
        [Call("fetch", {"url": "https://orrery.example/"}, "Phobos")],
        routes=SITE | {"GET orrery.example/robots.txt": Reply("User-agent: *\nAllow: /\n", "text/plain")},
    ),
    Case(
        "npm:mcp-remote@0.18.3",
        [Call("find_planet", {"query": TITLE}, "Mars")],
        arguments=["https://mcp.orrery.example/mcp", "--header", "Authorization: Bearer ${ORRERY_TOKEN}"],
        grants=["secret:remote=ORRERY_TOKEN"],
        secret=Secret("mcp.orrery.example", "made-up-orrery-token"),
        routes={"POST mcp.orrery.example/mcp": mcp_endpoint("find_planet", {"name": "Mars"})},
    ),
]

SERVICES = [
    Case(
        "pypi:mcp-atlassian==0.23.1",
        [Call("jira_get_issue", {"issue_key": "ORR-1", "fields": "summary", "comment_limit": 0}, TITLE)],
        variables={"JIRA_URL": "https://orrery.atlassian.net", "JIRA_USERNAME": "ada@example.com"},
        secret=Secret("orrery.atlassian.net", "made-up-atlassian-token"),
        routes={
            "GET orrery.atlassian.net/rest/api/2/issue/ORR-1": {
                "id": "1",
                "key": "ORR-1",
                "fields": {"summary": TITLE},
            }
        },
    ),
    Case(
        "pypi:awslabs.aws-documentation-mcp-server==1.2.3",
        [
            Call("search_documentation", {"search_phrase": "buckets"}, TITLE),
            Call("read_documentation", {"url": "https://docs.aws.amazon.com/s3/buckets.html"}, "Phobos"),
        ],
        routes={
            "POST proxy.search.docs.aws.com/search": {
                "queryId": "1",
                "suggestions": [
                    {
                        "textExcerptSuggestion": {
                            "link": "https://docs.aws.amazon.com/s3/buckets.html",
                            "title": TITLE,
                        }
                    }
                ],
            },
            "GET docs.aws.amazon.com/s3/buckets.html": PAGE,
        },
        varies=UUID,
    ),
    Case(
        "npm:@azure-devops/mcp@2.10.0",
        [Call("search_code", {"searchText": "moons"}, "planets.py")],
        arguments=["orrery"],
        secret=Secret("almsearch.dev.azure.com", "made-up-azure-token"),
        routes={
            "POST almsearch.dev.azure.com/orrery/_apis/search/codesearchresults": {
                "count": 1,
                "results": [{"fileName": "planets.py"}],
            }
        },
    ),
    Case(
        "npm:@brave/brave-search-mcp-server@2.1.4",
        [Call("brave_web_search", {"query": TITLE}, "Phobos")],
        secret=Secret("api.search.brave.com", "made-up-brave-key"),
        routes={
            "GET api.search.brave.com/res/v1/web/search": {
                "web": {
                    "results": [{"url": "https://orrery.example/", "title": TITLE, "description": "Phobos"}]
                }
            }
        },
    ),
    Case(
        "npm:@upstash/context7-mcp@4.7.1",
        [Call("query-docs", {"libraryId": "/ada/orrery", "query": TITLE}, "Phobos")],
        grants=["secret:context7=CONTEXT7_API_KEY"],
        secret=Secret("context7.com", "ctx7sk-made-up-key"),
        routes={"GET context7.com/api/v2/context": Reply("Mars has Phobos and Deimos.", "text/plain")},
        # It passes on its client's name and version.
        varies=rf'{UUID}|"x-context7-client-.*',
    ),
    Case(
        "npm:figma-developer-mcp@0.13.2",
        [Call("get_figma_data", {"fileKey": "orrery1"}, TITLE)],
        secret=Secret("api.figma.com", "figd_made-up-token"),
        routes={
            "GET api.figma.com/v1/files/orrery1": {
                "name": "Orrery",
                "components": {},
                "componentSets": {},
                "styles": {},
                "document": {
                    "id": "0:0",
                    "type": "DOCUMENT",
                    "children": [{"id": "1:1", "name": "Heading", "type": "TEXT", "characters": TITLE}],
                },
            }
        },
        varies=r"image directory: [\w/-]+",
    ),
    Case(
        "npm:firecrawl-mcp@3.22.2",
        [Call("firecrawl_scrape", {"url": "https://orrery.example/", "formats": ["markdown"]}, TITLE)],
        secret=Secret("api.firecrawl.dev", "fc-made-up-key"),
        routes={"POST api.firecrawl.dev/v2/scrape": {"success": True, "data": {"markdown": f"# {TITLE}"}}},
    ),
    Case(
        "npm:@modelcontextprotocol/server-github@2025.4.8",
        [
            Call("create_issue", {"owner": "ada", "repo": "orrery", "title": TITLE}, "4711"),
            Call("list_commits", {"owner": "ada", "repo": "orrery", "perPage": 1}, "Count the moons"),
        ],
        secret=Secret("api.github.com", "ghp_madeUpToken0000000000000000000000000"),
        routes={
            "POST api.github.com/repos/ada/orrery/issues": {"number": 4711, "title": TITLE},
            "GET api.github.com/repos/ada/orrery/commits": [{"commit": {"message": "Count the moons"}}],
        },
    ),
    Case(
        "npm:@zereight/mcp-gitlab@3.5.3",
        [Call("list_labels", {"project_id": "ada/orrery", "search": TITLE}, "4711")],
        secret=Secret("gitlab.com", "glpat-made-up-token"),
        routes={"GET gitlab.com/api/v4/projects/ada%2Forrery/labels": [{"id": 4711, "name": TITLE}]},
    ),
    Case(
        "npm:@notionhq/notion-mcp-server@2.5.2",
        [Call("API-post-search", {"query": TITLE}, "page-1")],
        secret=Secret("api.notion.com", "ntn_madeUpToken"),
        routes={
            "POST api.notion.com/v1/search": {"object": "list", "results": [{"id": "page-1", "title": TITLE}]}
        },
    ),
    Case(
        "npm:@sentry/mcp-server@0.36.0",
        [Call("find_organizations", {}, "orrery")],
        secret=Secret("sentry.io", "sntryu_madeUpToken"),
        routes={
            "GET sentry.io/api/0/users/me/regions/": {
                "regions": [{"name": "us", "url": "https://sentry.io"}]
            },
            "GET sentry.io/api/0/organizations/": [{"id": "1", "slug": "orrery", "name": TITLE}],
        },
    ),
    Case(
        "npm:@modelcontextprotocol/server-slack@2025.4.25",
        [
            Call("slack_list_channels", {}, "planets"),
            Call("slack_post_message", {"channel_id": "C1", "text": TITLE}, "1700000000.1"),
        ],
        variables={"SLACK_TEAM_ID": "T1"},
        secret=Secret("slack.com", "xoxb-made-up-token"),
        routes={
            "GET slack.com/api/conversations.list": {
                "ok": True,
                "channels": [{"id": "C1", "name": "planets"}],
            },
            "POST slack.com/api/chat.postMessage": {"ok": True, "ts": "1700000000.1"},
        },
    ),
    Case(
        "npm:@stripe/mcp@0.3.3",
        [Call("list_customers", {"query": TITLE}, "cus_1")],
        secret=Secret("mcp.stripe.com", "rk_test_madeUpKey"),
        routes={"POST mcp.stripe.com/": mcp_endpoint("list_customers", [{"id": "cus_1"}])},
    ),
    Case(
        "npm:@supabase/mcp-server-supabase@0.13.0",
        [
            Call("list_organizations", {}, TITLE),
            Call("execute_sql", {"project_id": "orrery", "query": "select name from planets"}, "Mars"),
        ],
        secret=Secret("api.supabase.com", "sbp_madeUpToken"),
        routes={
            "GET api.supabase.com/v1/organizations": [{"id": "1", "slug": "orrery", "name": TITLE}],
            "POST api.supabase.com/v1/projects/orrery/database/query": [{"name": "Mars"}],
        },
        listing_routes={
            "GET supabase.com/docs/api/graphql": {"data": {"schema": "type Query { schema: String! }"}}
        },
        varies=UUID,
    ),
    Case(
        "npm:tavily-mcp@0.2.22",
        [Call("tavily_search", {"query": TITLE}, "Phobos")],
        secret=Secret("api.tavily.com", "tvly-made-up-key"),
        routes={
            "POST api.tavily.com/search": {
                "results": [{"title": TITLE, "url": "https://orrery.example/", "content": "Phobos"}]
            }
        },
        varies=UUID,
    ),
]

CASES = LOCAL + WEB + SERVICES
