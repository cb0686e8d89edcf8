/* Draws the model, and owns the terminal. */
#pragma once

#include "cmd/top/model.h"
#include "libcore/owner/resource_query.h"

struct view {
	size_t cursor, first; /* in model.listed: the selected port, and the port on the top line */
	size_t page;
	bool detail, help, paused, typing, recording;
	uint64_t interval_ns;
	const char *mode;		       /* such as "replay"; NULL when live */
	const struct rt_resource_query *query; /* of the chosen port's device, or NULL */
	char message[256];
};

/* The terminal is restored by view_close(), at exit, and on a fatal signal. Returns a status. */
int view_open(void);
void view_close(void);
void view_draw(struct view *view, const struct model *model);
/* Returns a key as getch() does, or ERR if none is waiting. */
int view_key(void);
