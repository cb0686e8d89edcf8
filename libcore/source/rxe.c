/* Soft-RoCE's bytes, which we count with BPF where the driver counts only packets. */
#include "libcore/source/rxe_probe.h"
#include "libcore/source/source.h"

static int add_bytes(struct rt_inventory *inventory)
{
	const struct rt_mapping *mapping = rt_inventory_mapping(inventory);
	int err;

	if (mapping != &rt_driver_rxe.mappings[0] || rt_inventory_find(inventory, "sent_bytes"))
		return 0;
	err = rt_inventory_add(inventory, &rt_source_rxe, "tx_bytes", NULL);
	return err ? err : rt_inventory_add(inventory, &rt_source_rxe, "rx_bytes", NULL);
}

static int discover(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	(void)at;
	return add_bytes(inventory);
}

static int open_rxe(struct rt_source_handle *handle)
{
	struct rt_probes *probes = handle->port->probes;
	int64_t index = handle->port->inventory->dev_index;

	if (!probes->rxe && !probes->rxe_error)
		probes->rxe_error = rt_rxe_probe_open(&probes->rxe);
	if (!probes->rxe || index < 0)
		return -ENODEV;
	probes->rxe_error = rt_rxe_probe_add(probes->rxe, (uint32_t)index);
	return probes->rxe_error;
}

static int read_bytes(struct rt_source_handle *handle, struct rt_read_group *group)
{
	const struct rt_sources *port = handle->port;
	struct rxe_bytes bytes;
	int err =
		rt_rxe_probe_read(port->probes->rxe, (uint32_t)port->inventory->dev_index, &bytes);

	if (!err) {
		rt_group_set(group, "tx_bytes", bytes.tx);
		rt_group_set(group, "rx_bytes", bytes.rx);
	}
	return err;
}

static void stop(struct rt_source_handle *handle)
{
	rt_rxe_probe_remove(handle->port->probes->rxe,
			    (uint32_t)handle->port->inventory->dev_index);
}

static void explain(const struct rt_source_handle *handle, enum rt_read_method method, FILE *out)
{
	if (method == RT_METHOD_UNREAD)
		rt_probes_explain(handle->port->probes, handle->port->probes->rxe_error, out);
}

const struct rt_source rt_source_rxe = {
	.name = "rxe",
	.label = "bytes",
	.via = "BPF",
	.gives_totals = true,
	.discover = discover,
	.query = add_bytes, /* in another network namespace, sent_pkts is found only by a query */
	.open = open_rxe,
	.read = read_bytes,
	.stop = stop,
	.explain = explain,
};
