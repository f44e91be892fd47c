//! Ways to empty a database that take more reading than a row of `tables/databases.rs` can do.

use super::tables::{RESET_SCRIPTS, is_rehearsal};
use super::{Run, sql};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::rules::DATABASE_RESET;
use crate::shell::ALL_KEYS;

pub fn judge(judge: &mut Judge, program: &str, run: &Run) {
    let options = || Options::parse(run.arguments(), "-h -p -n -a -u -m");
    let resets = match program {
        "pg_restore" => options().has("-c --cl[ean]") && options().has("-d --db[name]"),
        "redis-cli" | "valkey-cli" | "keydb-cli" => {
            let typed = run.content(judge, "-");
            let commands = typed.lines().filter_map(|line| line.split_whitespace().next());
            let mut commands = options().operands.into_iter().take(1).chain(commands);
            commands.any(|command| is_among(&command.to_lowercase(), "flushall flushdb"))
                || options().is("del|DEL|unlink|UNLINK") && options().operands.contains(&ALL_KEYS)
        }
        "mongo" | "mongosh" => run.arguments().iter().chain([&run.content(judge, "-")]).any(|text| {
            let code = sql::without_text(text.trim_start_matches("--"), true).replace(' ', "");
            [".DROPDATABASE(", ".DROP()", ".DELETEMANY({})", ".DELETEMANY()", ".REMOVE({})"]
                .iter()
                .any(|call| code.contains(call))
        }),
        "make" | "just" | "task" => {
            let is_reset = |target: &&str| is_among(&target.replace(['-', '_'], ":"), RESET_SCRIPTS);
            options().operands.iter().any(is_reset) && !run.arguments().iter().any(|word| word == "-n")
        }
        _ => false,
    };
    judge.flag_if(resets && !is_rehearsal(&options()), DATABASE_RESET);
}

/// Whether a Redis client is asked to list every key.
pub fn lists_all_keys(arguments: &[String]) -> bool {
    let options = Options::parse(arguments, "-h -p -n -a -u --pattern");
    matches!(options.operands[..], ["keys" | "KEYS", "*"])
        || options.has("--scan") && options.values("--pattern").all(|pattern| pattern == "*")
}
