#include <math.h>

#include "libcore/counter/catalogue.h"
#include "libcore/counter/identity.h"
#include "libcore/store/row_parser.h"
#include "libcore/store/snapshot.h"
#include "libcore/store/snapshot_fields.h"
#include "libcore/util/number.h"

/* Rounding to a double and then to 17 digits moves a 64-bit value by less than this. */
#define MAX_ROUNDING 4096

#define FIELD_NAME(id, name, type, required) name,
#define IS_REQUIRED(id, name, type, required) required,

static const char *const names[] = { RT_SNAPSHOT_FIELDS(FIELD_NAME) };
static const bool is_required[] = { RT_SNAPSHOT_FIELDS(IS_REQUIRED) };

struct reading {
	struct rt_row_parser parser;
	struct rt_snapshot *snapshot;
	struct rt_port port; /* of the last row */
	struct rt_snapshot_port *stored;
	uint32_t counter; /* of the last row */
	int bad;	  /* a field that does not parse, or -1 */
};

static int complain(struct reading *reading, int field, const char *what)
{
	const char *text = reading->parser.values[field].text;

	return rt_input_complain(reading->parser.input, "line %llu: %s '%.60s' %s",
				 (unsigned long long)reading->parser.line, names[field],
				 text ? text : "null", what);
}

/* Plain digits, with ".0" at most. */
static bool whole_number(const char *text, uint64_t *value)
{
	const char *end = rt_parse_digits(text, 10, value);

	return end && (!*end || (*end == '.' && !end[1 + strspn(end + 1, "0")]));
}

/* What jq makes of a large number. */
static bool large_number(const char *text, uint64_t *value)
{
	char *end;
	long double number = strtold(text, &end);

	*value = number >= 0x1p64L ? UINT64_MAX : number >= 0 ? (uint64_t)number : 0;
	return !*end && number >= RT_EXACT_IN_DOUBLE && number <= 0x1p64L + MAX_ROUNDING;
}

static uint64_t number(struct reading *reading, int field, uint64_t least, uint64_t most)
{
	const char *text = reading->parser.values[field].text;
	uint64_t value;

	if (text && (whole_number(text, &value) || large_number(text, &value)) && value >= least &&
	    value <= most)
		return value;
	reading->bad = field;
	return least;
}

static int64_t number_or_none(struct reading *reading, int field)
{
	return reading->parser.values[field].text ? (int64_t)number(reading, field, 0, UINT32_MAX) :
						    -1;
}

static uint64_t seconds(struct reading *reading, int field)
{
	const char *text = reading->parser.values[field].text;
	uint64_t ns = 0, place = RT_SEC;
	const char *at = text ? rt_parse_digits(text, 10, &ns) : NULL;

	if (at && !__builtin_mul_overflow(ns, RT_SEC, &ns)) {
		if (*at == '.')
			while ((unsigned)(*++at - '0') < 10)
				ns += (place /= 10) * (unsigned)(*at - '0');
		if (!*at)
			return ns;
	}
	reading->bad = field;
	return 0;
}

/* Returns whether the text differs from what was there. */
static bool text_to(struct reading *reading, int field, char *to, size_t size, bool required)
{
	const char *text = reading->parser.values[field].text;

	if (!text)
		text = "";
	if (rt_likely(strcmp(to, text) == 0 && (*text || !required)))
		return false;
	if (strlen(text) >= size || (required && !*text))
		reading->bad = field;
	rt_copy(to, size, text);
	return true;
}

#define TEXT_TO(field, array, required) text_to(reading, field, array, sizeof(array), required)

static bool is_other_machine(const struct rt_snapshot_port *stored, const struct rt_port *port,
			     uint64_t wall_ns, uint64_t mono_ns)
{
	return stored && stored->wall_ns && strcmp(stored->port.boot_id, port->boot_id) != 0 &&
	       rt_boots_overlap((struct rt_instant){ stored->mono_ns, stored->wall_ns },
				(struct rt_instant){ mono_ns, wall_ns });
}

static int read_port(struct reading *reading, uint64_t wall_ns, uint64_t mono_ns)
{
	uint32_t port_number = (uint32_t)number(reading, SNAP_PORT, 0, UINT32_MAX);
	int64_t dev_index = number_or_none(reading, SNAP_DEV_INDEX);
	struct rt_port *port = &reading->port;
	bool other = port->number != port_number || port->dev_index != dev_index;

	port->number = port_number;
	port->dev_index = dev_index;
	other |= TEXT_TO(SNAP_HOST, port->host, true);
	other |= TEXT_TO(SNAP_DEVICE, port->device, true);
	other |= TEXT_TO(SNAP_BOOT_ID, port->boot_id, false);
	other |= TEXT_TO(SNAP_REGISTRATION, port->registration, false);
	/* It has a fixed width, so that a line which is cut off in it is found out. */
	if (port->registration[0] && strlen(port->registration) != sizeof(port->registration) - 1)
		reading->bad = SNAP_REGISTRATION;
	TEXT_TO(SNAP_GUID, port->guid, false);
	TEXT_TO(SNAP_NETDEV, port->netdev, false);
	if (reading->bad >= 0 || (!other && reading->stored))
		return 0;
	if (is_other_machine(rt_snapshot_find(reading->snapshot, port), port, wall_ns, mono_ns))
		return complain(reading, SNAP_HOST,
				"is the name of two machines; set RDMATOP_HOST on each");
	return rt_snapshot_find_or_add(reading->snapshot, port, wall_ns, &reading->stored);
}

static int choice(struct reading *reading, int field, int (*parse)(const char *))
{
	const char *text = reading->parser.values[field].text;
	int value = text ? parse(text) : -1;

	if (value < 0)
		reading->bad = field;
	return MAX(value, 0);
}

/* A later release may have more classes. */
static int class_or_other(const char *name)
{
	return MAX(rt_class_parse(name), RT_CLASS_OTHER);
}

static int read_counter(struct reading *reading, struct rt_counter *counter)
{
	const struct rt_snapshot *snapshot = reading->snapshot;
	const struct rt_counter *guess;
	ssize_t index;

	counter->name[0] = '\0';
	TEXT_TO(SNAP_COUNTER, counter->name, true);
	counter->class = (uint8_t)choice(reading, SNAP_CLASS, class_or_other);
	counter->kind = (uint8_t)choice(reading, SNAP_KIND, rt_kind_parse);
	counter->bits = (uint8_t)number(reading, SNAP_BITS, 1, 64);
	counter->scale = (uint8_t)number(reading, SNAP_SCALE, 1, UINT8_MAX);
	guess = ++reading->counter < snapshot->n_counters ? &snapshot->counters[reading->counter] :
							    NULL;
	if (reading->bad >= 0 ||
	    (guess && guess->class == counter->class && guess->kind == counter->kind &&
	     guess->bits == counter->bits && guess->scale == counter->scale &&
	     strcmp(guess->name, counter->name) == 0))
		return 0;
	index = rt_snapshot_counter(reading->snapshot, counter);
	reading->counter = (uint32_t)index;
	return index < 0 ? (int)index : 0;
}

static int read_text(struct reading *reading, struct rt_entry *entry)
{
	const char *text = reading->parser.values[SNAP_TEXT].text;

	if (!text)
		return complain(reading, SNAP_COUNTER,
				"is a text, and the field 'text' is missing");
	entry->raw = rt_text_raw(text);
	return rt_snapshot_add_text(reading->snapshot, text);
}

static int read_real(struct reading *reading, struct rt_entry *entry)
{
	const char *text = reading->parser.values[SNAP_VALUE].text;
	char *end;
	double value = strtod(text, &end);

	entry->raw = rt_raw_of(value);
	return end == text || *end || !isfinite(value) ?
		       complain(reading, SNAP_VALUE, "is not a number") :
		       0;
}

/* The low bits that a row repeats beside a large value give back what rounding took from it. */
static int read_value(struct reading *reading, const struct rt_counter *counter,
		      struct rt_entry *entry)
{
	const char *text = reading->parser.values[SNAP_VALUE].text;
	int64_t low = number_or_none(reading, SNAP_VALUE_MOD);
	uint64_t value;

	entry->known = text;
	if (!text)
		return 0;
	if (counter->kind == RT_KIND_TEXT)
		return read_text(reading, entry);
	if (counter->kind == RT_KIND_REAL)
		return read_real(reading, entry);
	if (!whole_number(text, &value) && (low < 0 || !large_number(text, &value)))
		return complain(reading, SNAP_VALUE,
				"is not a whole number of 64 bits with all its digits");
	if (value >= RT_EXACT_IN_DOUBLE && !reading->parser.values[SNAP_VALUE_MOD].given)
		return complain(reading, SNAP_VALUE,
				"may have been rounded, and value_mod is missing");
	if (value >= RT_EXACT_IN_DOUBLE - MAX_ROUNDING && low >= 0) {
		int16_t off = (int16_t)((uint64_t)low - value);

		if (abs(off) > MAX_ROUNDING)
			return complain(reading, SNAP_VALUE, "disagrees with value_mod");
		value += (uint64_t)off;
	}
	if (value % counter->scale)
		return complain(reading, SNAP_VALUE, "is not a multiple of its scale");
	entry->raw = value / counter->scale;
	return 0;
}

static int read_row(struct reading *reading)
{
	const struct rt_field *values = reading->parser.values;
	struct rt_counter counter = { .parent = RT_NO_COUNTER };
	struct rt_entry entry = { 0 };
	int64_t format = number_or_none(reading, SNAP_FORMAT), host_ports;
	uint64_t wall_ns;
	int err;

	if (format > RT_SNAPSHOT_FORMAT)
		return complain(reading, SNAP_FORMAT, "is newer than this rdmatop can read");
	for (int field = 0; field < SNAP_COLUMNS; field++)
		if (is_required[field] && !values[field].given)
			return rt_input_complain(
				reading->parser.input,
				"line %llu: there is no field '%s'; a snapshot is whole "
				"rows of 'rdmatop list --counters'",
				(unsigned long long)reading->parser.line, names[field]);
	wall_ns = seconds(reading, SNAP_TS);
	entry.mono_ns = number(reading, SNAP_MONO_NS, 0, UINT64_MAX);
	host_ports = number_or_none(reading, SNAP_HOST_PORTS);
	err = read_port(reading, wall_ns, entry.mono_ns);
	if (!err)
		err = read_counter(reading, &counter);
	if (!err)
		err = read_value(reading, &counter, &entry);
	if (!err && reading->bad >= 0)
		return complain(reading, reading->bad, "is not what a snapshot has there");
	if (err || !reading->stored)
		return err;
	if (entry.mono_ns >= reading->stored->mono_ns) {
		reading->stored->host_ports = host_ports;
		reading->stored->port.old_format = format == 1;
	}
	if (counter.kind == RT_KIND_TEXT && entry.known && rt_same(counter.name, "link_layer"))
		RT_COPY(reading->stored->port.link_layer, values[SNAP_TEXT].text);
	if (counter.kind == RT_KIND_TEXT && entry.known && rt_same(counter.name, "type"))
		reading->stored->port.type = (uint8_t)MAX(rt_type_parse(values[SNAP_TEXT].text), 0);
	entry.counter = reading->counter;
	return rt_snapshot_put(reading->snapshot, reading->stored, &entry, wall_ns);
}

int rt_snapshot_read(struct rt_snapshot *snapshot, struct rt_input_buffer *input)
{
	struct reading reading = { .snapshot = snapshot, .bad = -1 };
	int got;

	rt_row_parser_init(&reading.parser, input, names, SNAP_COLUMNS);
	reading.parser.fixed_width = UINT64_C(1) << SNAP_FORMAT | UINT64_C(1) << SNAP_REGISTRATION;
	while ((got = rt_row_parser_next(&reading.parser)) > 0) {
		got = read_row(&reading);
		if (got)
			break;
	}
	snapshot->json = reading.parser.json;
	if (got == -E2BIG)
		return rt_snapshot_too_large(input);
	if (!got && !reading.parser.n_columns && !snapshot->n_ports)
		return rt_input_complain(input, "it is empty");
	return got;
}
