#include "libcore/counter/catalogue.h"

#include "libcore/source/source.h"
#include "tests/unit/check.h"

struct listed {
	char name[RT_NAME_MAX];
	const struct rt_class_entry *entry;
};

static struct listed listed[RT_MAX_PLAIN_NAMES + RT_MAX_WILD_NAMES];

static size_t list_names(void)
{
	const struct rt_class_entry *entry;
	size_t count = 0;

	rt_drivers_for_each(entry, classes) {
		const char *name = entry->names;

		if (!name)
			continue;
		do {
			size_t length = strcspn(name, "|");

			CHECK(length > 0);
			CHECK(length + strlen("device_") < RT_NAME_MAX);
			CHECK(count < RT_COUNT(listed));
			rt_copy(listed[count].name, length + 1, name);
			listed[count++].entry = entry;
			name += length;
		} while (*name++);
	}
	CHECK(count > 0);
	return count;
}

static enum rt_class class_of(const char *name)
{
	struct rt_counter counter;

	rt_catalogue_describe(&counter, name, RT_WIDTH_NARROW);
	return counter.class;
}

static bool has_all_but_the_devices(const void *port, const char *name)
{
	(void)port;
	return strncmp(name, "device_", strlen("device_")) != 0;
}

TEST(the_class_table_fits_and_has_no_name_twice)
{
	size_t count = list_names(), wild = 0;

	for (size_t i = 0; i < count; i++) {
		const char *name = listed[i].name;

		CHECK(strchr(name, '*') == strrchr(name, '*'));
		wild += strchr(name, '*') != NULL;
		for (size_t earlier = 0; earlier < i; earlier++)
			CHECK(strcmp(listed[earlier].name, name) != 0 ||
			      !fprintf(stderr, "# %s is there twice\n", name));
	}
	CHECK(wild <= RT_MAX_WILD_NAMES);
	CHECK(count - wild <= RT_MAX_PLAIN_NAMES);
}

/* A pattern stands for itself too, so this finds one that an earlier pattern hides. */
TEST(every_name_in_the_class_table_gets_its_own_class)
{
	for (size_t i = list_names(); i--;) {
		CHECK(rt_catalogue_knows(listed[i].name));
		CHECK(class_of(listed[i].name) == listed[i].entry->class ||
		      !fprintf(stderr, "# %s is hidden\n", listed[i].name));
	}
}

TEST(every_whole_is_known_has_the_class_of_its_parts_and_is_no_part_of_itself)
{
	const struct rt_class_entry *entry;

	rt_drivers_for_each(entry, classes) {
		for (size_t i = 0; i < RT_COUNT(entry->parents) && entry->parents[i]; i++) {
			char name[RT_NAME_MAX], parent[RT_NAME_MAX];
			int depth = 0;

			CHECK(rt_catalogue_knows(entry->parents[i]));
			CHECK(rt_class_has_sum(entry->class));
			CHECK(class_of(entry->parents[i]) == entry->class);
			for (RT_COPY(name, entry->parents[i]);
			     rt_catalogue_parent(name, has_all_but_the_devices, NULL, parent);
			     RT_COPY(name, parent))
				CHECK(++depth < 3);
		}
	}
}

/* The counter that `part` is a part of, or "", on a port that has `part` and `others`. */
static const char *whole_of(const char *part, const char *const *others)
{
	static struct rt_counter counters[8];
	struct rt_port port = { .counters = counters, .n_counters = 1 };

	rt_catalogue_describe(&counters[0], part, RT_WIDTH_NARROW);
	for (; *others; others++)
		rt_catalogue_describe(&counters[port.n_counters++], *others, RT_WIDTH_NARROW);
	rt_port_index(&port);
	return counters[0].parent == RT_NO_COUNTER ? "" : counters[counters[0].parent].name;
}

TEST(a_part_with_a_prefix_belongs_to_the_whole_with_that_prefix)
{
	static const char *const all[] = { "req_cqe_error", "vport_req_cqe_error",
					   "device_req_cqe_error", NULL };
	static const char *const bare[] = { "req_cqe_error", NULL };

	CHECK_TEXT(whole_of("req_cqe_flush_error", all), "req_cqe_error");
	CHECK_TEXT(whole_of("vport_req_cqe_flush_error", all), "vport_req_cqe_error");
	CHECK_TEXT(whole_of("device_req_cqe_flush_error", all), "device_req_cqe_error");
	CHECK_TEXT(whole_of("vport_req_cqe_flush_error", bare), "");
}

TEST(a_ports_counter_is_a_part_of_the_devices_of_the_same_name)
{
	static const char *const device[] = { "device_rq_num_oos", NULL };
	static const char *const port[] = { "rq_num_oos", NULL };

	CHECK_TEXT(whole_of("rq_num_oos", device), "device_rq_num_oos");
	CHECK_TEXT(whole_of("device_rq_num_oos", port), "");
}

TEST(every_mapping_names_a_source)
{
	const struct rt_mapping *mapping;

	rt_drivers_for_each(mapping, mappings) {
		size_t sources = 0;

		for (size_t i = 0; i < RT_COUNT(rt_all_sources); i++)
			sources += rt_mapping_reads(mapping, rt_all_sources[i]);
		CHECK(sources == 1);
	}
}

TEST(a_source_with_a_prefix_neither_hides_a_name_nor_loses_its_own)
{
	static const struct rt_source other = { .name = "other", .prefix = "other_" };
	struct rt_inventory inventory = { 0 };

	CHECK(!rt_inventory_add(&inventory, &other, "rx_bytes", NULL));
	CHECK(!rt_inventory_add(&inventory, &rt_source_hw_counters, "rx_bytes", NULL));
	CHECK(!rt_inventory_add(&inventory, &rt_source_hw_counters, "tx_bytes", NULL));
	CHECK(!rt_inventory_add(&inventory, &other, "tx_bytes", NULL));
	CHECK(inventory.n_natives == 4);
	CHECK(rt_inventory_find(&inventory, "rx_bytes")->source == &rt_source_hw_counters);
	CHECK_TEXT(rt_inventory_find(&inventory, "other_tx_bytes")->key, "tx_bytes");
	rt_inventory_free(&inventory);
}
