#include <assert.h>
#include <cordon.h>
#include <string.h>

CORDON_HOOK(tool_before, "shell|write") {
    if (event->action == CORDON_ACTION_WRITE) return cordon_context("writes %s", event->path);
    if (strstr(event->command, "forbidden")) return cordon_deny("no: %s", event->command);
    if (strstr(event->command, "careful")) return cordon_ask("sure?");
    if (!strcmp(event->command, "keep")) {
        cordon_loss loss = {cordon_format("%s/*.txt", event->directory), CORDON_REMOVE_TREE};
        cordon_kept kept = cordon_undo_keep(&loss, 1, 4);
        return cordon_context("kept %zu, %zu worktrees, missed %s", kept.count, kept.worktrees.count, kept.missed);
    }
    assert(!strstr(event->command, "crash"));
    return cordon_pass();
}

CORDON_HOOK(tool_after) {
    return cordon_context("saw %s", event->output);
}

CORDON_HOOK(prompt_submit) {
    return cordon_context("heard %s", event->prompt);
}

CORDON_HOOK(session_start) {
    return cordon_context("started %s", event->reason);
}

CORDON_HOOK(turn_end) {
    return cordon_deny("go on from %s, after %u", event->message, (unsigned)event->continued);
}
