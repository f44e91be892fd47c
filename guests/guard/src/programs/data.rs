//! Database clients, and the tools that reset databases.

use super::Run;
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::rules::{DATABASE_RESET, SQL_DESTROY};

const SQL_CLIENTS: &str =
    "psql mysql mariadb sqlite3 duckdb sqlcmd clickhouse-client cockroach pgcli mycli cqlsh";

/// Programs, and the words that make them empty a database.
const RESETS: &[(&str, &str)] = &[
    ("prisma", "migrate reset"),
    ("supabase", "db reset"),
    ("drizzle-kit", "drop"),
    ("sequelize sequelize-cli", "db:drop|db:migrate:undo:all"),
    ("typeorm", "schema:drop"),
    ("flyway", "clean"),
    ("liquibase", "dropAll|drop-all"),
    ("diesel", "database reset"),
    ("sqlx", "database|db reset|drop"),
    ("alembic", "downgrade base"),
    ("dbmate", "drop"),
    ("mix", "ecto.drop|ecto.reset"),
    ("heroku", "pg:reset"),
    ("turso", "db destroy"),
    ("dotnet", "ef database drop"),
];

pub fn judge(judge: &mut Judge, program: &str, run: &Run) {
    let options = Options::parse(run.arguments(), "");
    let texts = || run.arguments().iter().chain(&run.input.text).map(String::as_str);
    if is_among(program, SQL_CLIENTS) {
        // The statement may be joined to its option, as in `--command=…` or `-e…`.
        let statement = |word: &str| match word.strip_prefix("--") {
            Some(option) => option.split_once('=').map_or("", |(_, value)| value).to_owned(),
            None => word.strip_prefix("-c").or(word.strip_prefix("-e")).unwrap_or(word).to_owned(),
        };
        let is_destructive =
            texts().any(|text| destroys(text) || text.starts_with('-') && destroys(&statement(text)));
        return judge.flag_if(is_destructive, SQL_DESTROY);
    }
    let resets = match program {
        "dropdb" => true,
        "mysqladmin" => options.mentions("drop"),
        "redis-cli" | "valkey-cli" => {
            texts().any(|text| is_among(text.trim().to_lowercase().as_str(), "flushall flushdb"))
        }
        "mongo" | "mongosh" => texts().any(|text| {
            [".dropDatabase(", ".drop()", ".deleteMany({})"].iter().any(|call| text.contains(call))
        }),
        "prisma" if options.has("--force-reset --accept-data-loss") => true,
        "rails" | "rake" => options.mentions(
            "db:drop db:drop:all db:reset db:purge db:schema:load db:migrate:reset db:truncate_all",
        ),
        "php" | "artisan" => {
            options.mentions("migrate:fresh migrate:reset migrate:refresh db:wipe doctrine:database:drop")
        }
        "manage.py" | "django-admin" => options.mentions("flush reset_db"),
        "python" | "python3" => {
            options.operands.first().is_some_and(|script| script.ends_with("manage.py"))
                && options.mentions("flush reset_db")
        }
        _ => RESETS.iter().any(|(names, words)| is_among(program, names) && options.is(words)),
    };
    judge.flag_if(resets, DATABASE_RESET);
}

/// Goes by each statement's keywords, so strings, comments and names don't count.
fn destroys(sql: &str) -> bool {
    without_text(sql).to_uppercase().split(';').any(|statement| {
        let words: Vec<&str> = statement
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .collect();
        match words[..] {
            ["DROP", what, ..] => is_among(what, "DATABASE SCHEMA TABLE OWNED KEYSPACE"),
            ["TRUNCATE", _, ..] => true,
            ["DELETE", "FROM", ..] => !words.contains(&"WHERE"),
            ["ALTER", "TABLE", ..] => words.windows(2).any(|pair| pair == ["DROP", "COLUMN"]),
            _ => false,
        }
    })
}

fn without_text(mut sql: &str) -> String {
    let mut code = String::new();
    while let Some(next) = sql.chars().next() {
        let pairs = [("'", "'"), ("\"", "\""), ("`", "`"), ("--", "\n"), ("/*", "*/"), ("\\", "\n")];
        match pairs.iter().find(|(start, _)| sql.starts_with(start)) {
            Some((start, end)) => {
                sql = sql[start.len()..].split_once(end).map_or("", |(_, rest)| rest);
                code += if start == end { " x " } else { " " };
            }
            None => {
                code.push(next);
                sql = &sql[next.len_utf8()..];
            }
        }
    }
    code
}
