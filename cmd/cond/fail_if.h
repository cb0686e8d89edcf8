/* Conditions for a command: from --where and --fail-if, to messages and an exit status. */
#pragma once

#include "cmd/cli/options.h"
#include "cmd/cond/conditions.h"

/* These return a status. */
int fail_if_open(struct conditions *conditions, const struct options *options);
int fail_if_resolve(struct conditions *conditions, const struct name_scope *name_scope);
/* Gives the verdict, combined with `status`, and frees the conditions. */
int fail_if_close(struct conditions *conditions, const struct options *options, int status);

/* Part of the window went unseen. That leaves gates undecided; with none, or NULL, it warns. */
void fail_if_note_gap(struct conditions *conditions, const char *format, ...) RT_PRINTF(2, 3);
