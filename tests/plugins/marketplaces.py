"""Installs the plugins that lie in a marketplace's repository. Only package registries can be reached."""

import json
import ssl
import sys
import tempfile
from pathlib import Path

from support import network
from support.client import Failure
from support.cordon import Cordon

MARKETPLACES = [".claude-plugin/marketplace.json", ".agents/plugins/marketplace.json"]


def plugins_in(checkout):
    listed = next(checkout / path for path in MARKETPLACES if (checkout / path).exists())
    plugins = json.loads(listed.read_text())["plugins"]
    is_here = [isinstance(one["source"], str) or one["source"]["source"] == "local" for one in plugins]
    return [one["name"] for one, here in zip(plugins, is_here, strict=True) if here]


def missing_from(user, plugin):
    """The members that Claude Code would not find."""
    places = {"skill": "skills/{}/SKILL.md", "command": "skills/{}/SKILL.md", "agent": "agents/{}.md"}
    paths = [places[member["kind"]].format(member["name"]) for member in plugin["members"]]
    return [path for path in paths if not (user / ".claude" / path).exists()]


def install_all(checkout, scratch):
    """Gives how many failed."""
    names = plugins_in(checkout)
    failures = 0
    (scratch / "project").mkdir(parents=True)
    trust = dict.fromkeys(["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"], ssl.get_default_verify_paths().cafile)
    with Cordon(scratch, scratch / "project", trust) as cordon:
        cordon.run("init", "--claude", "--yes")
        for name in names:
            try:
                cordon.run("plugin", "install", str(checkout), "--plugin", name, "--yes")
                plugin = cordon.inspect(name)["plugin"]
                if missing := missing_from(scratch / "user", plugin):
                    raise Failure(f"Claude Code lacks {missing}")
            except Failure as failure:
                failures += 1
                print(f"{name}: FAILED: {str(failure)[-1500:]}")
                continue
            print(f"{name}: {len(plugin['members'])} members, {len(plugin['servers'])} servers")
            for part in plugin["left_out"]:
                print(f"  left out: {' '.join(part.split())[:300]}")
    print(f"{checkout.name}: {len(names) - failures} of {len(names)} install.")
    return failures


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory(prefix="cordon-") as folder, network.enter(Path(folder)):
        checkouts = enumerate(map(Path, sys.argv[1:]))
        failed = sum(
            install_all(checkout, Path(folder).resolve() / str(number)) for number, checkout in checkouts
        )
    sys.exit(bool(failed))
