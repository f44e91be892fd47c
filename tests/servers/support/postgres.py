"""A real PostgreSQL server on loopback, which asks for a password."""

import subprocess
from contextlib import contextmanager

PASSWORD = "made-up-password"
URL = f"postgresql://ada:{PASSWORD}@127.0.0.1:5432/postgres"
TABLE = "create table planets (name text, moons int); insert into planets values ('Mars', 2), ('Erde 🌍', 1)"


@contextmanager
def running(scratch):
    def run(*command):
        subprocess.run(command, check=True, cwd=scratch, stdout=subprocess.DEVNULL)

    (scratch / "password").write_text(PASSWORD)
    login = ["--username=ada", "--pwfile=password", "--auth=scram-sha-256"]
    run("initdb", "--pgdata=postgres", "--no-sync", "--no-locale", "--encoding=UTF8", *login)
    run("pg_ctl", "--pgdata=postgres", "--log=postgres.log", "--options=-k '' -h 127.0.0.1 -p 5432", "start")
    try:
        run("psql", "--no-psqlrc", "--command", TABLE, URL)
        yield
    finally:
        run("pg_ctl", "--pgdata=postgres", "--mode=immediate", "stop")
