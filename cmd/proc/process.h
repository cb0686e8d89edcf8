/* What rdmatop changes about its own process, and puts back for a command that it runs. */
#pragma once

#include <signal.h>

#include "libcore/util/base.h"

/* Refuses setuid, lowers file capabilities, and makes write errors errors rather than signals. */
int process_prepare(void);
void process_set_signal(int signal, const struct sigaction *action);
/* For a child, between fork and exec. */
void process_restore(void);

/* From now on SIGINT, SIGTERM and SIGHUP only ask to stop. A second of the same kind kills. */
void process_catch_stop(void);
bool process_stopping(void);

/* A reader is still held by its device, and would keep our descriptors open. */
void process_note_stuck(void);
_Noreturn void process_exit(int status);
