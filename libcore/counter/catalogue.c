#include "libcore/counter/catalogue.h"

#include <pthread.h>

#include "libcore/counter/classes.h"

#define MAX_PATTERNS 512
#define BUCKETS 1024

/* One name of the table. `tail` is what follows its '*', if it has one. */
struct pattern {
	const struct rt_class_entry *entry;
	const char *head, *tail;
	size_t head_length, tail_length;
};

/* A fleet's snapshot asks about a million names, so the plain ones are hashed. */
static struct pattern plain[BUCKETS], wild[MAX_PATTERNS];
static size_t n_wild;

static struct pattern *bucket(const char *name, size_t length)
{
	for (uint64_t at = rt_hash(RT_HASH_START, name, length);; at++) {
		struct pattern *slot = &plain[at % BUCKETS];

		if (!slot->entry ||
		    (slot->head_length == length && memcmp(slot->head, name, length) == 0))
			return slot;
	}
}

static void index_entries(void)
{
	for (const struct rt_class_entry *entry = rt_class_entries; entry->names; entry++) {
		for (const char *name = entry->names, *end; *name; name = end + (*end != '\0')) {
			const char *star;

			end = strchrnul(name, '|');
			star = memchr(name, '*', (size_t)(end - name));
			if (star)
				wild[n_wild++] = (struct pattern){ entry, name, star + 1,
								   (size_t)(star - name),
								   (size_t)(end - star - 1) };
			else
				*bucket(name, (size_t)(end - name)) =
					(struct pattern){ entry, name, NULL, (size_t)(end - name),
							  0 };
		}
	}
}

static const struct rt_class_entry *look_up(const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	size_t length = strlen(name);
	const struct pattern *found;

	pthread_once(&once, index_entries);
	found = bucket(name, length);
	if (found->entry)
		return found->entry;
	for (found = wild; found < wild + n_wild; found++)
		if (length >= found->head_length + found->tail_length &&
		    memcmp(name, found->head, found->head_length) == 0 &&
		    memcmp(name + length - found->tail_length, found->tail, found->tail_length) ==
			    0)
			return found->entry;
	return NULL;
}

/* Drivers decorate names: mlx5 with "vport_" in switchdev mode, hfi1 with ",32" for the width. */
static const struct rt_class_entry *look_up_decorated(const char *name)
{
	static const char *const prefixes[] = { "vport_", "device_" };

	for (size_t i = 0; i < RT_COUNT(prefixes); i++)
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return look_up(name + strlen(prefixes[i]));
	return look_up(name);
}

void rt_catalogue_describe(struct rt_counter *counter, const char *name, enum rt_source source,
			   bool wide)
{
	const struct rt_class_entry *entry = look_up_decorated(name);
	const char *comma = strrchr(name, ',');
	const struct rt_pma_field *field = NULL;

	*counter = (struct rt_counter){ .bits = 64, .scale = 1, .whole = RT_NO_COUNTER };
	RT_COPY(counter->name, name);
	counter->class = (uint8_t)(entry ? entry->class : RT_CLASS_OTHER);
	if (source == RT_SOURCE_PMA || (source == RT_SOURCE_PMA_WIDE && !wide))
		field = rt_pma_field(name);

	if (counter->class == RT_CLASS_GAUGE ||
	    (counter->class == RT_CLASS_LINK && rt_role_of(name) != RT_CARRIER_DOWNS)) {
		counter->kind = RT_KIND_LEVEL;
	} else if (field && field->bits < 64) {
		counter->kind = RT_KIND_SATURATES;
		counter->bits = field->bits;
	} else if ((entry && entry->bits == 32 && !wide) || (comma && strcmp(comma, ",32") == 0)) {
		counter->kind = RT_KIND_WRAPS;
		counter->bits = 32;
	}
}

bool rt_catalogue_knows(const char *name)
{
	return look_up_decorated(name) != NULL;
}

const char *rt_catalogue_whole(const char *name)
{
	const struct rt_class_entry *entry = look_up(name);

	return entry ? entry->whole : NULL;
}

static const char *const class_names[RT_CLASSES] = {
	"other",      "traffic",     "link",	   "gauge",	   "errors",
	"app_errors", "retransmits", "congestion", "link_changes",
};
static const char *const kind_names[RT_KINDS] = { "counts", "wraps", "saturates", "level" };

static const char *const role_names[RT_ROLES] = {
	"tx_bytes", "rx_bytes",	   "tx_packets",	 "rx_packets",
	"rx_drops", "link_state",  "link_rate_mbps",	 "link_phys_state",
	"link_lid", "link_downed", "carrier_down_count", "unread_counters",
};

static int position(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (rt_same(names[i], name))
			return (int)i;
	return -ENOENT;
}

const char *rt_class_name(enum rt_class class)
{
	return class_names[class];
}

int rt_class_parse(const char *name)
{
	return position(class_names, RT_CLASSES, name);
}

const char *rt_kind_name(enum rt_kind kind)
{
	return kind_names[kind];
}

int rt_kind_parse(const char *name)
{
	return position(kind_names, RT_KINDS, name);
}

const char *rt_role_name(enum rt_role role)
{
	return role_names[role];
}

enum rt_role rt_role_of(const char *name)
{
	int role = position(role_names, RT_ROLES, name);

	return role < 0 ? RT_ROLES : (enum rt_role)role;
}

const char *rt_state_name(uint64_t state)
{
	static const char *const names[] = {
		"NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER",
	};

	return state < RT_COUNT(names) ? names[state] : NULL;
}

const char *rt_phys_state_name(uint64_t state)
{
	static const char *const names[] = {
		NULL,
		"Sleep",
		"Polling",
		"Disabled",
		"PortConfigurationTraining",
		"LinkUp",
		"LinkErrorRecovery",
		"PhyTest",
	};

	return state < RT_COUNT(names) ? names[state] : NULL;
}
