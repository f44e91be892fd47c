//! Searches, reads and opens GitHub issues. The token never enters this code: Cordon adds it on the way out.

use cordon_sdk::http::Request;
use cordon_sdk::serde_json::{Value, json};
use cordon_sdk::{Page, Result, arguments, bail, ensure, settings, tool};

const SEARCH_PAGE: u64 = 20;

/// The most that GitHub gives at once.
const COMMENTS_PAGE: usize = 100;

#[arguments]
struct Search {
    /// In GitHub's search syntax, such as `repo:owner/name is:issue is:open timeout`.
    query: String,
    /// The page of results, from 1.
    #[schemars(range(min = 1))]
    page: Option<u64>,
}

/// Searches GitHub's issues and pull requests.
#[tool(read_only, open_world)]
fn search(Search { query, page }: Search) -> Result<String> {
    let page = page.unwrap_or(1);
    let found = send(
        api("GET", "/search/issues")?.query("q", query).query("per_page", SEARCH_PAGE).query("page", page),
    )?;
    let total = found["total_count"].as_u64().unwrap_or(0);
    let mut lines = vec![format!("{total} found")];
    for issue in found["items"].as_array().into_iter().flatten() {
        lines.push(format!(
            "[{}] {} {}",
            text(issue, "state"),
            text(issue, "title"),
            text(issue, "html_url")
        ));
    }
    if total > page.saturating_mul(SEARCH_PAGE) {
        lines.push(format!("[more: call again with \"page\": {}]", page + 1));
    }
    Ok(lines.join("\n"))
}

#[arguments]
struct Read {
    /// As `owner/name`.
    repository: String,
    number: u64,
    /// Where to go on from, as the last result gave it.
    cursor: Option<usize>,
}

/// Reads an issue or pull request, with its comments.
#[tool(read_only, open_world)]
fn read(Read { repository, number, cursor }: Read) -> Result<Page> {
    let route = format!("{}/{number}", issues_route(&repository)?);
    let issue = send(api("GET", &route)?)?;
    let mut page = Page::new(cursor, 200);
    let _ = page.push(&format!("#{number} [{}] {}", text(&issue, "state"), text(&issue, "title")));
    let mut posts = vec![issue];
    for batch in 1.. {
        for post in &posts {
            let heading = format!("--- {} on {}", text(&post["user"], "login"), text(post, "created_at"));
            if [heading.as_str()]
                .into_iter()
                .chain(text(post, "body").lines())
                .try_for_each(|line| page.push(line))
                .is_break()
            {
                return Ok(page);
            }
        }
        if batch > 1 && posts.len() < COMMENTS_PAGE {
            break;
        }
        let request =
            api("GET", &format!("{route}/comments"))?.query("per_page", COMMENTS_PAGE).query("page", batch);
        posts = send(request)?.as_array().cloned().unwrap_or_default();
    }
    Ok(page)
}

#[arguments]
struct Open {
    /// As `owner/name`.
    repository: String,
    title: String,
    /// In Markdown.
    body: Option<String>,
}

/// Opens an issue, and gives its URL.
#[tool(open_world, destructive = false)]
fn open(Open { repository, title, body }: Open) -> Result<String> {
    let issue = json!({ "title": title, "body": body.unwrap_or_default() });
    Ok(text(&send(api("POST", &issues_route(&repository)?)?.json(&issue)?)?, "html_url").into())
}

cordon_sdk::export!(search, read, open);

/// The name goes into a path, so anything that could lead to another route is refused.
fn issues_route(repository: &str) -> Result<String> {
    let is_name = |name: &str| {
        !name.trim_matches('.').is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    ensure!(
        repository.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)),
        "`{repository}` is not a repository; write it as owner/name"
    );
    Ok(format!("/repos/{repository}/issues"))
}

fn api(method: &str, route: &str) -> Result<Request> {
    let url = format!("{}{route}", settings::get::<String>("api")?.trim_end_matches('/'));
    Ok(Request::new(method, url)
        .header("accept", "application/vnd.github+json")
        .header("x-github-api-version", "2022-11-28"))
}

fn send(request: Request) -> Result<Value> {
    let response = request.send()?;
    if response.is_success() {
        return response.json();
    }
    let hint = match response.status {
        401 | 403 | 404 => {
            "\n  if this needs a token, the user can run: gh auth token | cordon secret set github --host api.github.com"
        }
        _ => "",
    };
    let error = response.json::<Value>().unwrap_or_default();
    bail!(
        "GitHub answered {}: {} {}{hint}",
        response.status,
        text(&error, "message"),
        text(&error["errors"][0], "message")
    )
}

fn text<'a>(object: &'a Value, field: &str) -> &'a str {
    object[field].as_str().unwrap_or_default()
}
