/* Lets one process at a time read a file and replace it. There is no lock file to leave behind. */
#pragma once

#include "libcore/util/base.h"

/*
 * Waits for whoever holds `path`, which need not exist, for a few times `timeout_ns`: as long as a
 * device may keep each of them. Returns a status; file_unlock(*lock) is due in any case.
 */
int file_lock(int *lock, const char *path, uint64_t timeout_ns);
void file_unlock(int lock);
