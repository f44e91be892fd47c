"""How each assistant is pointed at the scripted model and run headless, and what its tools are called."""

import json
import os
import platform
import re
import sys

from support.model import Call

KEY = "sk-made-up"
SYSTEM = f"{sys.platform}-{'x64' if platform.machine() == 'x86_64' else 'arm64'}"


class Claude:
    """Each list holds flags. With `prompted` it would ask before most calls, and with `unprompted` never."""

    name = "claude"
    # The packages' install scripts, which aren't run, would only copy these programs.
    program = f"@anthropic-ai/claude-code-{SYSTEM}/claude"
    folder_variable, folder = "CLAUDE_CONFIG_DIR", ".claude"
    cheap = "cheap"
    headless = ["-p"]
    resume = ["--continue"]
    prompted = ["--permission-mode", "manual"]

    @property
    def unprompted(self):
        # It doesn't let root skip all prompts.
        return (
            ["--dangerously-skip-permissions"] if os.geteuid() else ["--allowedTools=Bash,Write,Read,Agent"]
        )

    def variables(self, url):
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def settings(self, url):
        return {
            ".claude/settings.json": '{\n\t"permissions": { "deny": ["WebFetch"] },\n\t"env": {}\n}\n',
            ".claude.json": '{"numStartups": 3}',
        }

    def in_workspace(self, url):
        """The files that stand for a login in a container, which gets no variables."""
        variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": KEY}
        return {".claude/settings.json": json.dumps({"env": variables})}

    def question(self, question):
        return Call("AskUserQuestion", {"questions": [{**question, "multiSelect": False}]})

    def shell(self, command):
        return Call("Bash", {"command": command})

    def write(self, path):
        return Call("Write", {"file_path": str(path), "content": "text\n"})

    def tool(self, name, **arguments):
        return Call(f"mcp__cordon__{name}", arguments)

    def delegate(self, agent, prompt):
        task = {"subagent_type": agent, "description": "A task", "prompt": prompt}
        return [Call("Agent", {**task, "run_in_background": False})]

    def command(self, name, arguments):
        """The prompt and the flags that run a command."""
        return f"/{name} {arguments}", []

    def skill(self, name):
        """The prompt and the flags by which a user invokes a skill."""
        return f"/{name}", []

    def load_skill(self, name):
        """The call by which the model does."""
        return Call("Skill", {"skill": name})


class Codex:
    name = "codex"
    program = "@openai/codex/bin/codex.js"
    folder_variable, folder = "CODEX_HOME", ".codex"
    cheap = "cheap"
    headless = ["exec", "--skip-git-repo-check"]
    resume = ["resume", "--last", "-"]
    code_mode = ["--model", "gpt-5.6-sol"]
    unprompted = ["--dangerously-bypass-approvals-and-sandbox"]
    prompted = []

    def variables(self, url):
        return {"SCRIPTED_KEY": KEY}

    def settings(self, url):
        config = f"""\
model = "gpt-5.5"  # Later models reach tools only from JavaScript, in code mode.
model_provider = "scripted"

[features]
plugins = false
apps = false

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"""
        return {".codex/config.toml": config, ".codex/hooks.json": '{ "hooks": {} }'}

    def in_workspace(self, url):
        config = self.settings(url)[".codex/config.toml"]
        return {
            ".codex/config.toml": config.replace(
                'env_key = "SCRIPTED_KEY"', f'experimental_bearer_token = "{KEY}"'
            )
        }

    def question(self, question):
        return Call("request_user_input", {"questions": [{**question, "id": "q"}]})

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "login": False})

    def write(self, path):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+text\n*** End Patch\n")

    def tool(self, name, **arguments):
        return Call(name, arguments, "mcp__cordon")

    def delegate(self, agent, prompt):
        def wait(said):
            targets = re.findall(r'"agent_id":"(.*?)"', said)
            return Call("wait_agent", {"targets": targets, "timeout_ms": 300_000}, "multi_agent_v1")

        return [Call("spawn_agent", {"agent_type": agent, "message": prompt}, "multi_agent_v1"), wait]

    def command(self, name, arguments):
        return f"${name} {arguments}", []

    def skill(self, name):
        return f"${name}", []


class Opencode:
    name = "opencode"
    program = f"opencode-{SYSTEM}/bin/opencode"
    folder_variable, folder = "XDG_CONFIG_HOME", ".config"
    cheap = "scripted/cheap"
    headless = ["run", "--title", "A title"]
    resume = ["--continue"]
    unprompted = ["--auto"]
    prompted = []

    def variables(self, url):
        switches = ["MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD"]
        return {f"OPENCODE_DISABLE_{switch}": "1" for switch in switches} | {"npm_config_offline": "true"}

    def settings(self, url):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "models": {"plain": {}, "cheap": {}, "gpt-5": {}},
            "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        }
        # It would add `$schema` itself.
        config = {
            "$schema": "https://opencode.ai/config.json",
            "model": "scripted/plain",
            "provider": {"scripted": provider},
        }
        # Once there is a plugin, it waits for npm to install this package, unless that seems done.
        package = {"dependencies": {"@opencode-ai/plugin": "*"}}
        return {
            ".config/opencode/opencode.json": json.dumps(config),
            ".config/opencode/package.json": json.dumps(package),
            ".config/opencode/package-lock.json": json.dumps({"packages": {"": package}}),
            ".config/opencode/node_modules/.keep": "",
        }

    def in_workspace(self, url):
        return {path: text for path, text in self.settings(url).items() if path.endswith("opencode.json")}

    def question(self, question):
        return Call("question", {"questions": [question]})

    def shell(self, command):
        return Call("bash", {"command": command})

    def write(self, path):
        return Call("write", {"filePath": str(path), "content": "text\n"})

    def tool(self, name, **arguments):
        return Call(f"cordon_{name}", arguments)

    def delegate(self, agent, prompt):
        return [Call("task", {"subagent_type": agent, "description": "A task", "prompt": prompt})]

    def command(self, name, arguments):
        return "", ["--command", name, *arguments.split()]

    def skill(self, name):
        return "", ["--command", name]

    def load_skill(self, name):
        return Call("skill", {"name": name})


class Pi:
    name = "pi"
    program = "@earendil-works/pi-coding-agent/dist/bundle/cli.js"
    folder_variable, folder = "PI_CODING_AGENT_DIR", ".pi/agent"
    cheap = "scripted/cheap"
    headless = ["-p", "--model", "scripted/plain"]
    resume = ["--continue"]
    # It never asks about a call, only whether to load a project's files.
    unprompted = ["--approve"]
    prompted = []

    def variables(self, url):
        return {"PI_OFFLINE": "1"}

    def settings(self, url):
        provider = {
            "baseUrl": f"{url}/v1",
            "api": "openai-completions",
            "apiKey": KEY,
            "models": [{"id": "plain"}, {"id": "cheap"}],
        }
        return {".pi/agent/models.json": json.dumps({"providers": {"scripted": provider}})}

    in_workspace = settings

    def shell(self, command):
        return Call("bash", {"command": command})

    def write(self, path):
        return Call("write", {"path": str(path), "content": "text\n"})

    def tool(self, name, **arguments):
        return Call(f"mcp__cordon__{name}", arguments)

    def command(self, name, arguments):
        return f"/{name} {arguments}", []

    def skill(self, name):
        return f"/skill:{name}", []


ALL = {assistant.name: assistant for assistant in [Claude(), Codex(), Opencode(), Pi()]}
