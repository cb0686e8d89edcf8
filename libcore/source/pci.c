/* What the kernel has of the card as a PCI function: its temperatures, and PCIe's error reports. */
#include "libcore/device/pci.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "libcore/source/source.h"

#define SENSOR_RANGE 8192.0 /* degrees */

/* mlx5 takes its sensors' 16 bits for unsigned, so that frost would be 8,000 degrees. */
static int parse_temperature(const char *text, uint64_t *raw)
{
	int err = rt_parse_thousandths(text, raw);

	if (!err && rt_real_of(*raw) >= SENSOR_RANGE / 2)
		*raw = rt_raw_of(rt_real_of(*raw) - SENSOR_RANGE);
	return err;
}

/* mlx5 gives 0 for a cable that has no sensor, or has been pulled. */
static int parse_module_temperature(const char *text, uint64_t *raw)
{
	return text[0] == '0' ? -ENOMEDIUM : parse_temperature(text, raw);
}

static int add_sensor(struct rt_inventory *inventory, int device, const char *chip, unsigned number)
{
	char path[2 * RT_NAME_MAX], label[32];
	bool module;

	snprintf(path, sizeof(path), "device/hwmon/%s/temp%u_label", chip, number);
	rt_read_text(device, path, label, sizeof(label));
	module = strncmp(label, "Module", strlen("Module")) == 0;
	snprintf(path, sizeof(path), "device/hwmon/%s/temp%u_input", chip, number);
	if (faccessat(device, path, F_OK, 0))
		return -ENOENT;
	if (!module)
		return rt_inventory_add(inventory, &rt_source_hwmon, "temperature_celsius",
					&(struct rt_counter_file){ path, parse_temperature });
	/* On a bond it is only the first leg's. */
	return rt_inventory_add(
		inventory, &rt_source_hwmon,
		rt_leg_name(inventory, 0, "module_temperature_celsius", (char[RT_NAME_MAX]){ 0 }),
		&(struct rt_counter_file){ path, parse_module_temperature, -ENOMEDIUM,
					   .optional = true });
}

static bool is_of_card(const struct rt_inventory *inventory)
{
	return inventory->wishes.optional && inventory->addr.links.has_device_counters;
}

static int discover_hwmon(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	struct rt_names chips = { 0 };
	int err = 0;

	if (is_of_card(inventory))
		rt_dir_list(&chips, at->device, "device/hwmon");
	for (unsigned number = 1; chips.count && !err; number++)
		err = add_sensor(inventory, at->device, chips.names[0], number);
	free(chips.names);
	return err == -ENOENT ? 0 : err;
}

const struct rt_source rt_source_hwmon = {
	.name = "hwmon",
	.label = "temperatures",
	.discover = discover_hwmon,
};

static int discover_aer(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	static const char *const severities[] = { "correctable", "nonfatal", "fatal" };
	int err = 0;

	if (!is_of_card(inventory) || faccessat(at->device, "device/aer_dev_fatal", F_OK, 0))
		return 0;
	for (size_t i = 0; !err && i < RT_COUNT(severities); i++) {
		char file[RT_NAME_MAX];

		snprintf(file, sizeof(file), "aer_dev_%s", severities[i]);
		err = rt_inventory_add(inventory, &rt_source_aer, severities[i],
				       &(struct rt_counter_file){ file });
	}
	return err;
}

/* An error on a link is reported by whichever end saw it, so the bridges above count too. */
static int read_path(int device, struct rt_input *input)
{
	int hop = rt_dir_open(device, "device"), err = MIN(hop, 0);
	uint64_t sum = 0;

	for (; !err && hop >= 0; hop = rt_pci_go_up(hop)) {
		char text[1024];
		const char *total;
		uint64_t count = 0;

		err = rt_read_text(hop, input->native->key, text, sizeof(text));
		total = strstr(text, "TOTAL_ERR_");
		if (err == -ENOENT)
			err = 0;
		else if (!err)
			err = total ? rt_parse_number(total + strspn(total, "ACEFLNORT_ "),
						      &count) :
				      -ENODATA;
		sum += count;
	}
	rt_close(&hop);
	if (!err)
		rt_input_set(input, sum);
	return err;
}

static int read_aer(struct rt_source_handle *handle, struct rt_read_group *group)
{
	int err = 0;

	for (size_t i = 0; !err && i < group->n_inputs; i++)
		err = read_path(handle->dir, &group->inputs[i]);
	return err;
}

const struct rt_source rt_source_aer = {
	.name = "aer",
	.label = "PCIe errors",
	.via = "sysfs",
	.prefix = "pcie_aer_",
	.discover = discover_aer,
	.read = read_aer,
};
