/* Lets one process at a time read a file and replace it. There is no lock file to leave behind. */
#pragma once

#include "libcore/util/base.h"

/*
 * Locks `path`, which need not exist. Each process ahead of us may wait `timeout_ns` for a device,
 * so this waits a few times as long. Returns a status; call file_unlock(*lock) even after a
 * failure.
 */
int file_lock(int *lock, const char *path, uint64_t timeout_ns);
void file_unlock(int lock);
