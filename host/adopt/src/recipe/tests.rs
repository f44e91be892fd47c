use cordon_assistants::inventory::{Definition, Transport};

use super::Recipe;

/// Words with `=` before the program are its variables, and a `NAME:VALUE` after a URL is a header.
fn recipe(line: &str) -> String {
    let mut words = line.split(' ').map(String::from).peekable();
    let pair =
        |word: &str, between| word.split_once(between).map(|(a, b)| (a.to_owned(), b.replace('+', " ")));
    let variables = std::iter::from_fn(|| {
        pair(&words.next_if(|word| word.contains('=') && !word.starts_with("http"))?, '=')
    });
    let variables = variables.collect();
    let command = words.next().unwrap();
    let transport = match command.starts_with("http") {
        true => {
            Transport::Remote { url: command, headers: words.filter_map(|word| pair(&word, ':')).collect() }
        }
        false => Transport::Stdio { command, arguments: words.collect(), variables, folder: None },
    };
    let definition = Definition { transport, filled_in: Default::default(), inherits_variables: true };
    let recipe = match Recipe::new(&definition, None, "/home/ada".as_ref()) {
        Ok(recipe) => recipe,
        Err(reason) => return reason,
    };
    let tokens = recipe.tokens.iter().map(|token| format!("[{} for {}]", token.label(), token.hosts));
    let variables = recipe.variables.keys().map(|name| format!("({name})"));
    [recipe.source.clone()]
        .into_iter()
        .chain(recipe.arguments.clone())
        .chain(tokens)
        .chain(variables)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_token_is_bound_to_the_host_that_is_known_and_is_never_among_the_stored_words() {
    for (line, expected) in [
        (
            "GITHUB_PERSONAL_ACCESS_TOKEN=made-up-token npx -y @modelcontextprotocol/server-github@1.2.0",
            "npm:@modelcontextprotocol/server-github@1.2.0 [GITHUB_PERSONAL_ACCESS_TOKEN for api.github.com]",
        ),
        (
            "GITLAB_API_URL=https://git.example.com/api GITLAB_PERSONAL_ACCESS_TOKEN=made-up-token bunx @zereight/mcp-gitlab",
            "npm:@zereight/mcp-gitlab [GITLAB_PERSONAL_ACCESS_TOKEN for git.example.com] (GITLAB_API_URL)",
        ),
        ("SLACK_BOT_TOKEN=made-up-token /opt/slack", "exec:/opt/slack [SLACK_BOT_TOKEN for slack.com]"),
        (
            "npx @upstash/context7-mcp --api-key made-up-token",
            "npm:@upstash/context7-mcp --api-key ${ARGUMENT_2} [ARGUMENT_2 for context7.com]",
        ),
        ("A_TOKEN=made-up-token B_URL=https://b.example.com uvx a", "pypi:a (A_TOKEN) (B_URL)"),
        ("A_SECRET=made-up-token A_URL=https://a.example.com uvx a", "pypi:a (A_SECRET) (A_URL)"),
        (
            "PATH=/x env A=1 uvx a 0123456789abcdefghij0123 ./data",
            "pypi:a ${ARGUMENT_1} ${project}/data (A) (ARGUMENT_1)",
        ),
        ("uvx a postgresql://ada:word@db/app", "pypi:a postgresql://ada:${ARGUMENT_1}@db/app (ARGUMENT_1)"),
        (
            "https://a.example.com/mcp Authorization:Bearer+made-up-token X-Toolsets:all",
            "mcp:https://a.example.com/mcp [Authorization for a.example.com] (HEADER_X_TOOLSETS)",
        ),
        (
            "https://a.example.com/s/0123456789abcdefghij/mcp?apiKey=made-up-token&v=2",
            "mcp:https://a.example.com/s/${URL_PART_2}/mcp?apiKey=${URL_APIKEY}&v=2 [URL_APIKEY for a.example.com] [URL_PART_2 for a.example.com]",
        ),
        ("http://ada:word@localhost:81/", "mcp:http://localhost:81/ [Authorization for 127.0.0.1:81]"),
        (
            "KEY=made-up-token npx mcp-remote@0.1.0 https://a.example.com/sse --header X-Api-Key:${KEY}",
            "mcp:https://a.example.com/sse [x-api-key for a.example.com]",
        ),
    ] {
        assert_eq!(recipe(line), expected);
    }
}

#[test]
fn what_cannot_be_confined_has_a_reason() {
    for (line, reason) in [
        ("/usr/bin/docker run -i image", "starts a container of its own"),
        ("./server", "whichever project"),
        ("uv --directory /none run server.py", "uv sync"),
        (
            "NPM_CONFIG_REGISTRY=https://npm.example.com npx a",
            "the registry that its NPM_CONFIG_REGISTRY names",
        ),
        ("http://a.example.com/mcp", "plain http"),
    ] {
        assert!(recipe(line).contains(reason), "{line}: {}", recipe(line));
    }
}
