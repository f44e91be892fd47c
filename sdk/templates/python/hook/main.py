from cordon import hook
from cordon.hooks import Answer, Shell, ToolBefore, ask


@hook("tool.before", matcher="shell")
def before_shell(event: ToolBefore) -> Answer | None:
    if isinstance(event.action, Shell) and "npm publish" in event.action.command:
        return ask("Publishing can't be undone.")
    return None
