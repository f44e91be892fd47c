//! Tools that empty a database without being given SQL.

use super::{Run, sql};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::rules::DATABASE_RESET;

/// Programs, the words that make them empty a database, and the options of which they need one for that.
const RESETS: &[(&str, &str, &str)] = &[
    ("prisma", "migrate reset", ""),
    ("prisma", "db push", "--force-reset --accept-data-loss"),
    ("supabase", "db reset", ""),
    ("supabase", "stop", "--no-backup"),
    ("drizzle-kit", "drop", ""),
    ("drizzle-kit", "push", "--force"),
    ("knex", "migrate:rollback", "--all"),
    ("sequelize sequelize-cli", "db:drop|db:migrate:undo:all", ""),
    ("typeorm typeorm-ts-node-commonjs mikro-orm", "schema:drop|schema:fresh|migration:fresh", ""),
    (
        "rails rake",
        "db:drop|db:drop:all|db:reset|db:purge|db:schema:load|db:migrate:reset|db:truncate_all|db:seed:replant",
        "",
    ),
    ("artisan ace", "migrate:fresh|migrate:reset|migrate:refresh|migration:fresh|db:wipe", ""),
    ("console symfony", "doctrine:database:drop|doctrine:schema:drop", ""),
    ("manage.py django-admin django", "flush|reset_db", ""),
    ("manage.py django-admin django", "migrate * zero", ""),
    ("rails rake", "db:migrate VERSION=0", ""),
    ("alembic flask", "downgrade base", ""),
    ("mix", "ecto.drop|ecto.drop,|ecto.reset", ""),
    ("flyway", "clean", ""),
    ("mvn mvnw gradle gradlew", "flyway:clean|flywayClean|liquibase:dropAll", ""),
    ("liquibase", "dropAll|drop-all", ""),
    ("diesel sqlx", "database|db reset|drop", ""),
    ("dbmate migrate mysqladmin mariadb-admin", "drop", ""),
    ("goose", "reset", ""),
    ("atlas", "schema clean", ""),
    ("dotnet", "ef database drop", ""),
    ("heroku", "pg:reset", ""),
    ("turso", "db destroy", ""),
    ("wp", "db reset|drop|clean", ""),
    ("firebase", "firestore:delete|database:remove", ""),
];

/// The usual names of a project's own scripts for it.
const SCRIPTS: &str = "db:reset db:drop db:wipe db:nuke migrate:reset migrate:fresh prisma:reset";

pub fn judge(judge: &mut Judge, program: &str, run: &Run) {
    let options = || Options::parse(run.arguments(), "-h -p -n -a -u -m");
    let resets = match program {
        "dropdb" => true,
        "pg_restore" => options().has("-c --clean") && options().has("-d --dbname"),
        "mongorestore" => options().has("--drop"),
        "redis-cli" | "valkey-cli" => {
            let typed = run.content(judge, "-");
            let commands = typed.lines().filter_map(|line| line.split_whitespace().next());
            let mut commands = options().operands.into_iter().take(1).chain(commands);
            commands.any(|command| is_among(&command.to_lowercase(), "flushall flushdb"))
        }
        "mongo" | "mongosh" => run.arguments().iter().chain([&run.content(judge, "-")]).any(|text| {
            let code = sql::without_text(text.trim_start_matches("--"), true).replace(' ', "");
            [".DROPDATABASE(", ".DROP()", ".DELETEMANY({})", ".REMOVE({})"]
                .iter()
                .any(|call| code.contains(call))
        }),
        "make" | "just" | "task" => {
            options().operands.iter().any(|target| is_among(&target.replace('-', ":"), SCRIPTS))
        }
        _ => {
            is_among(program, SCRIPTS)
                || RESETS.iter().filter(|(names, ..)| is_among(program, names)).any(|(_, words, needed)| {
                    options().mentions(words) && (needed.is_empty() || options().has(needed))
                })
        }
    };
    judge
        .flag_if(resets && !options().has("--dry-run --pretend -T") && !options().is("help"), DATABASE_RESET);
}
