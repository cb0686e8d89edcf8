/* What `top` knows of each port, whether that is live or replayed. */
#pragma once

#include "libcore/counter/port_table.h"

#define HISTORY 128
#define UNKNOWN_RATE (-1.0)

enum sort_key {
	BY_NAME,
	BY_TX,
	BY_RX,
	BY_ERRORS,
	BY_CONGESTION,
	SORT_KEYS
};

/* What is on the screen, which a pause leaves as it is. */
struct figures {
	double gbps[2], errors, congestion; /* the last two per second */
	uint64_t errors_ns, congestion_ns;  /* when each last moved, on the meter's clock; or 0 */
	double link_gbps, last_link_gbps;   /* 0 if unknown; the second outlasts that */
	const char *state;
	double *rates; /* of each counter, per second */
	bool *saturated;
};

struct shown_port {
	struct rt_port port;	/* a copy, so that it can stay on the screen once it has gone */
	struct rt_port *source; /* NULL then */
	struct rt_meter meter;
	struct rt_delta bytes[2]; /* since the last step */
	bool vanished;
	struct figures now;
	double history[HISTORY]; /* of the larger direction, the newest last */
};

struct model {
	struct shown_port **ports, **listed; /* `listed` is those that pass the filter, sorted */
	size_t count, n_listed;
	struct rt_port_table live; /* points to those that the stream still has */
	uint64_t wall_ns;
	enum sort_key sort;
	char filter[RT_NAME_MAX];
};

#define EMPTY_MODEL ((struct model){ .live = RT_PORT_TABLE(struct shown_port *) })

void model_take(struct model *model, const struct rt_item *item);
/* Turns what has come since the last step into figures. */
void model_step(struct model *model);
void model_list(struct model *model);
void model_clear(struct model *model);
