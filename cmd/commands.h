#pragma once

#include "cmd/cli/options.h"

extern const struct command list_command, watch_command, diff_command, record_command,
	report_command, export_command, mark_command, trace_command, ps_command, run_command,
	top_command;
