#include "libcore/counter/catalogue.h"

#include <pthread.h>

#include "libcore/util/number.h"

#define BUCKETS (2 * RT_MAX_PLAIN_NAMES) /* so a search always ends at an empty bucket */
#define MAX_STATE 15			 /* both states have four bits */
#define VPORT_PREFIX "vport_"
#define DEVICE_PREFIX "device_"

/* One name of a driver's table. `tail` is what follows the '*', if there is a '*'. */
struct pattern {
	const struct rt_class_entry *entry;
	const char *head, *tail;
	size_t head_length, tail_length;
};

/* A fleet's snapshot asks about a million names, so the plain names are hashed. */
static struct pattern plain[BUCKETS], wild[RT_MAX_WILD_NAMES];
static size_t n_plain, n_wild;

static struct pattern *bucket(const char *name, size_t length)
{
	for (uint64_t at = rt_hash(RT_HASH_START, name, length);; at++) {
		struct pattern *slot = &plain[at % BUCKETS];

		if (!slot->entry ||
		    (slot->head_length == length && memcmp(slot->head, name, length) == 0))
			return slot;
	}
}

/* A name that comes twice, or does not fit, is left out. A unit test rules out both. */
static void index_name(const struct rt_class_entry *entry, const char *name, size_t length)
{
	const char *star = memchr(name, '*', length);
	struct pattern pattern = { .entry = entry, .head = name, .head_length = length };

	if (star && n_wild < RT_MAX_WILD_NAMES) {
		pattern.head_length = (size_t)(star - name);
		pattern.tail = star + 1;
		pattern.tail_length = length - pattern.head_length - 1;
		wild[n_wild++] = pattern;
	} else if (!star && n_plain < RT_MAX_PLAIN_NAMES && !bucket(name, length)->entry) {
		*bucket(name, length) = pattern;
		n_plain++;
	}
}

static void index_entries(void)
{
	const struct rt_class_entry *entry;

	rt_drivers_for_each(entry, classes) {
		for (const char *name = entry->names, *end; name && *name;
		     name = end + (*end != '\0')) {
			end = strchrnul(name, '|');
			index_name(entry, name, (size_t)(end - name));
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

/*
 * In switchdev mode mlx5 puts "vport_" before its names. We put "device_" before a device's counter
 * whose name its first port has too, and a netdev's name before a counter of a bond's leg.
 */
static size_t prefix_length(const char *name)
{
	static const char *const prefixes[] = { VPORT_PREFIX, DEVICE_PREFIX };

	for (size_t i = 0; rt_base_name(name) == name && i < RT_COUNT(prefixes); i++)
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return strlen(prefixes[i]);
	return (size_t)(rt_base_name(name) - name);
}

void rt_catalogue_describe(struct rt_counter *counter, const char *name, enum rt_width width)
{
	const struct rt_class_entry *entry = look_up(name + prefix_length(name));
	const char *comma = strrchr(name, ',');
	const struct rt_pma_field *field = width == RT_WIDTH_PMA ? rt_pma_field(name) : NULL;

	*counter = rt_plain_counter(name);
	counter->class = (uint8_t)(entry ? entry->class : RT_CLASS_OTHER);

	if (entry && entry->kind) {
		counter->kind = entry->kind;
	} else if (counter->class == RT_CLASS_GAUGE || counter->class == RT_CLASS_INFO ||
		   (counter->class == RT_CLASS_LINK &&
		    rt_role_of(rt_base_name(name)) != RT_CARRIER_DOWNS)) {
		counter->kind = RT_KIND_LEVEL;
	} else if (field && field->bits < 64) {
		counter->kind = RT_KIND_SATURATES;
		counter->bits = field->bits;
	} else if ((entry && entry->bits == 32 && width != RT_WIDTH_64) ||
		   (comma && strcmp(comma, ",32") == 0)) {
		counter->kind = RT_KIND_WRAPS;
		counter->bits = 32;
	}
}

const struct rt_class_entry *rt_catalogue_entry(const char *name)
{
	return look_up(name + prefix_length(name));
}

static const char *join(char *to, const char *prefix, size_t length, const char *name)
{
	length = MIN(length, RT_NAME_MAX - 1);
	rt_copy(mempcpy(to, prefix, length), RT_NAME_MAX - length, name);
	return to;
}

static bool has_parts(const char *name)
{
	const struct rt_class_entry *entry;

	rt_drivers_for_each(entry, classes)
		for (size_t i = 0; i < RT_COUNT(entry->parents) && entry->parents[i]; i++)
			if (rt_same(entry->parents[i], name))
				return true;
	return false;
}

/* A '*' in a parent's name stands for the number that the part's name has in the same place. */
static const char *fill_in(char *parent, size_t prefix, const char *name)
{
	char *star = strchr(parent + prefix, '*');

	if (star && strlen(name) > (size_t)(star - parent))
		*star = name[star - parent];
	return parent;
}

bool rt_catalogue_parent(const char *name, rt_has_counter_fn *has, const void *port, char *parent)
{
	size_t prefix = prefix_length(name);
	const struct rt_class_entry *entry = look_up(name + prefix);
	bool of_leg = rt_base_name(name) != name;

	if (!entry || !rt_class_has_sum(entry->class))
		return false;
	for (size_t i = 0; i < RT_COUNT(entry->parents) && entry->parents[i]; i++) {
		join(parent, name, prefix, entry->parents[i]);
		/* A leg's counter can be a part of one that the whole port has. */
		if (has(port, fill_in(parent, prefix, name)) ||
		    (of_leg && has(port, join(parent, "", 0, entry->parents[i]))))
			return true;
	}
	/*
	 * A device's counter includes its port's, as on mlx4. But a parent's parts are added up, so
	 * the port's counter cannot be a part of a device's counter that has parts of its own.
	 */
	return !prefix && has(port, join(parent, DEVICE_PREFIX, strlen(DEVICE_PREFIX), name)) &&
	       !has_parts(name);
}

static const char *const class_names[RT_CLASSES] = {
	"other",       "traffic",    "link",	     "gauge",	"errors", "app_errors",
	"retransmits", "congestion", "link_changes", "quality", "info",
};
static const char *const kind_names[RT_KINDS] = { "counts", "wraps", "saturates",
						  "level",  "real",  "text" };
static const char *const type_names[RT_TYPES] = { "physical", "virtual", "representor",
						  "management", "software" };

static const char *const role_names[RT_ROLES] = {
	"tx_bytes",	      "rx_bytes",	 "tx_packets",		"rx_packets", "rx_drops",
	"link_state",	      "link_rate_mbps",	 "link_phys_state",	"link_lid",   "link_downed",
	"carrier_down_count", "unread_counters", "uncounted_processes",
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

const char *rt_kind_name(uint64_t kind)
{
	return RT_NAME_OF(kind_names, kind);
}

int rt_kind_parse(const char *name)
{
	return position(kind_names, RT_KINDS, name);
}

const char *rt_type_name(uint64_t type)
{
	return RT_NAME_OF(type_names, type);
}

int rt_type_parse(const char *name)
{
	return position(type_names, RT_TYPES, name);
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

	return RT_NAME_OF(names, state);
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

	return RT_NAME_OF(names, state);
}

int rt_parse_thousandths(const char *text, uint64_t *raw)
{
	int64_t thousandths;
	int err = rt_parse_signed(text, &thousandths);

	if (!err)
		*raw = rt_raw_of((double)thousandths / 1000);
	return err;
}

static bool is_word(const char *text, size_t length, const char *word)
{
	return word && strlen(word) == length && memcmp(text, word, length) == 0;
}

int rt_parse_state(const char *text, uint64_t *value)
{
	const char *end = rt_parse_digits(text, 10, value);
	size_t length = strcspn(text, "\r\n");

	if (end)
		return *end == ':' ? 0 : -ENODATA;
	/* The logical and the physical states share no name. */
	for (*value = 0; *value <= MAX_STATE; ++*value)
		if (is_word(text, length, rt_state_name(*value)) ||
		    is_word(text, length, rt_phys_state_name(*value)))
			return 0;
	return -ENODATA;
}
