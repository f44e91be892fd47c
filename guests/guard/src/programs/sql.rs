//! Database clients, and the statements that they are given.

use super::Run;
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::paths::{Use, normal};
use crate::rules::SQL_DESTROY;
use crate::shell::closing_quote;

const CLIENTS: &str = "psql pgcli mysql mariadb mycli mysqlsh sqlite3 sqlite litecli duckdb sqlcmd sqlplus clickhouse \
    clickhouse-client cockroach cqlsh snowsql usql bq turso wrangler prisma supabase sqlite-utils trino spark-sql \
    impala-shell cypher-shell dolt snow pscale";

/// With these, a framework or a hosting service starts the database's own client.
const CLIENT_COMMANDS: &str = "dbshell dbconsole db pg:psql psql";

pub fn judge(judge: &mut Judge, program: &str, run: &Run) {
    let opens_client = is_among(program, "manage.py rails heroku artisan")
        && run.arguments().first().is_some_and(|first| is_among(first, CLIENT_COMMANDS));
    if !is_among(program, CLIENTS) && !opens_client {
        return;
    }
    let statements = "-c -e -q -Q -cmd --comm[and] --exe[cute] --query --sql";
    let options = Options::parse(run.arguments(), &format!("{statements} -f --file"));
    let is_scratch =
        |file: &&str| *file == ":memory:" || judge.place.is_temporary(&normal(&run.scope.path(file)));
    let file =
        options.operands.first().filter(|_| is_among(program, "sqlite3 sqlite sqlite-utils litecli duckdb"));
    let is_scratch = file.is_some_and(is_scratch);
    if file.is_some() {
        dot_commands(judge, run, &options.operands);
    }
    if is_scratch {
        return;
    }
    let read: Vec<String> =
        options.values("-f --file").chain(["-"]).map(|file| run.content(judge, file)).collect();
    let mut texts = options
        .values(statements)
        .chain(options.operands.iter().copied())
        .chain(read.iter().map(String::as_str));
    let is_mysql = program.starts_with("my") || program == "mariadb";
    if texts.any(|text| destroys(text, is_mysql)) {
        judge.flag(SQL_DESTROY);
        // The latest rows may be in the write-ahead log alone.
        let files = file.into_iter().flat_map(|file| ["", "-wal", ".wal"].map(|log| format!("{file}{log}")));
        files.for_each(|file| run.touch(judge, [&*file], Use::Write));
    }
}

/// SQLite's own commands that replace a file. The first operand is the database.
fn dot_commands(judge: &mut Judge, run: &Run, operands: &[&str]) {
    for command in operands.iter().skip(1).filter(|operand| operand.starts_with('.')) {
        let replaced = match command.split_once(' ') {
            Some((".backup" | ".save" | ".output" | ".once", file)) => file.trim_matches([' ', '\'', '"']),
            Some((".restore", _)) => operands[0],
            _ => continue,
        };
        run.touch(judge, [replaced], Use::Write);
    }
}

/// Goes by each statement's keywords, so strings, comments and names don't count.
pub fn destroys(sql: &str, is_mysql: bool) -> bool {
    without_text(sql, is_mysql).split(';').any(|statement| {
        let words = statement.split(|c: char| c.is_ascii() && !c.is_alphanumeric() && c != '_' && c != '.');
        let words: Vec<&str> =
            words.filter(|word| !word.is_empty()).skip_while(|word| is_among(word, "DO BEGIN")).collect();
        let condition = words.iter().position(|word| *word == "WHERE").map(|at| &words[at + 1..]);
        let takes_all = matches!(condition, None | Some(["TRUE" | "1"] | ["1", "1"]));
        match words[..] {
            ["DROP", what, ..] => is_among(what, "DATABASE SCHEMA TABLE OWNED KEYSPACE"),
            ["TRUNCATE", _, ..] => true,
            // In Cypher, this is every node.
            ["MATCH", _, "DETACH", "DELETE", _] => true,
            ["DELETE", _, ..] | ["UPDATE", _, "SET", ..] | ["UPDATE", _, _, "SET", ..] => takes_all,
            ["UPDATE", _, "AS", _, "SET", ..] => takes_all,
            ["WITH", ..] => takes_all && words.windows(2).any(|pair| pair == ["DELETE", "FROM"]),
            ["ALTER", "TABLE", ..] => words.windows(2).any(|pair| {
                pair[0] == "DROP"
                    && !is_among(pair[1], "CONSTRAINT DEFAULT NOT INDEX KEY FOREIGN PRIMARY CHECK IDENTITY")
            }),
            _ => false,
        }
    })
}

/// In upper case, with `X` for each string, and without comments or the client's own commands.
pub fn without_text(mut sql: &str, is_mysql: bool) -> String {
    let mut code = String::new();
    while let Some(next) = sql.chars().next() {
        let (after, is_line_start) = (&sql[next.len_utf8()..], code.is_empty() || code.ends_with('\n'));
        let past = |end: &str, from: usize| sql[from..].split_once(end).map_or("", |(_, rest)| rest);
        let (kept, rest) = match next {
            '\'' | '"' | '`' => (" X ", past_string(after, next, is_mysql)),
            // A function's body doesn't run now, but that of `DO` does.
            '$' if after.starts_with('$') && code.trim_end().ends_with(" AS") => (" X ", past("$$", 2)),
            '/' if after.starts_with('*') => (" ", past("*/", 2)),
            '-' if after.starts_with('-') => ("\n", past("\n", 2)),
            '#' if is_mysql => ("\n", past("\n", 1)),
            '\\' => (";\n", past("\n", 1)),
            '.' if is_line_start => (";\n", past("\n", 1)),
            _ => {
                code.push(next.to_ascii_uppercase());
                ("", after)
            }
        };
        code += kept;
        sql = rest;
    }
    code
}

fn past_string(text: &str, quote: char, has_escapes: bool) -> &str {
    let end = if has_escapes { closing_quote(text, quote) } else { text.find(quote) };
    end.map_or("", |end| &text[end + quote.len_utf8()..])
}
