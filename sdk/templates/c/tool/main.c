#include <cordon.h>

CORDON_TOOL(greet, "Greets someone by name.", CORDON_FIELDS(CORDON_STRING("name", "Who to greet."))) {
    return cordon_text("Hello, %s!", cordon_arg_string("name"));
}
