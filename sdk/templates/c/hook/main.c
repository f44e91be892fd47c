#include <cordon.h>
#include <string.h>

CORDON_HOOK(tool_before, "shell") {
    if (strstr(event->command, "npm publish")) return cordon_ask("Publishing can't be undone.");
    return cordon_pass();
}
