// Having the journal keep what a tool call is about to destroy.
#include "host.h"

cordon_kept cordon_undo_keep(const cordon_loss *losses, size_t count, uint64_t max_bytes) {
    cordon_kept kept = {.missed = ""};
    cordon_ext_undo_list_loss_t lent = {cordon_alloc_array_(count, sizeof(cordon_ext_undo_loss_t)), count};
    for (size_t i = 0; i < count; i++) {
        if ((unsigned)losses[i].effect > CORDON_REMOVE_UNTRACKED_AND_IGNORED) cordon_raise_("there is no such effect");
        lent.ptr[i] = (cordon_ext_undo_loss_t){cordon_lend_(losses[i].path), (uint8_t)losses[i].effect};
    }
    cordon_ext_undo_outcome_t outcome;
    extension_string_t error;
    if (cordon_failed()) return kept;
    if (!cordon_ext_undo_keep(&lent, max_bytes ? &max_bytes : NULL, &outcome, &error)) {
        cordon_raise_("%s", cordon_take_(&error));
        return kept;
    }
    kept.count = outcome.kept;
    if (outcome.missed.is_some) kept.missed = cordon_take_(&outcome.missed.val);
    kept.worktrees = cordon_take_list_(&outcome.worktrees);
    return kept;
}
