"""The shape of one row in the table of servers."""

import json
from dataclasses import dataclass, field

from support.native import profile_of


@dataclass
class Secret:
    """A made-up secret, which has the extension's name."""

    host: str
    value: str


@dataclass
class Call:
    tool: str
    # `${project}` in a string is the project's path.
    arguments: dict
    # Text that the result must hold, so that two equal errors don't pass as the same result.
    shows: str

    def arguments_in(self, project):
        return json.loads(json.dumps(self.arguments).replace("${project}", str(project)))

    def is_answered_by(self, result):
        return not result.get("isError") and self.shows in json.dumps(result, ensure_ascii=False)


@dataclass
class Case:
    source: str
    calls: list[Call]
    # What the owner gives at install.
    arguments: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    grants: list[str] = field(default_factory=list)
    secret: Secret | None = None
    # What the mock answers. The requests to these routes are compared.
    routes: dict = field(default_factory=dict)
    # What it answers only so that the server can list its tools.
    listing_routes: dict = field(default_factory=dict)
    # A shell command that is run in the project afterwards, and text that it must print.
    afterwards: tuple[str, str] | None = None
    # A pattern for what differs between two native runs as well, such as a time.
    varies: str | None = None

    @property
    def name(self):
        return profile_of(self.source)["name"]
