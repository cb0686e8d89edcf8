#include "libcore/analysis/unseen_traffic.h"

#include "libcore/counter/catalogue.h"
#include "libcore/counter/delta.h"

#define MARGIN 1.25 /* for resent packets */
#define HEADER_BYTES 100
#define CHATTER_PACKETS 256 /* connection set-up, and management */

/* In packets and in payload. */
struct volume {
	double packets, bytes;
};

/* Negative if it is unknown. */
static double rise(const struct rt_snapshot *const snapshots[2],
		   const struct rt_snapshot_port *const ports[2], enum rt_role role)
{
	const struct rt_entry *old = rt_snapshot_entry(snapshots[0], ports[0], rt_role_name(role));
	const struct rt_entry *new = rt_snapshot_entry(snapshots[1], ports[1], rt_role_name(role));
	struct rt_delta delta;

	if (!old || !new || !old->known || !new->known)
		return -1;
	delta = rt_delta(&snapshots[1]->counters[new->counter], old->raw, new->raw,
			 new->mono_ns - old->mono_ns, 0);
	return rt_delta_exact(&delta) ? (double)delta.value : -1;
}

/* A read is answered by some port, which may be this one, so all of the job's reads count. */
static struct volume posted(const struct rt_qp_stats *qp_stats, const struct rt_port *port)
{
	const struct rt_qp_slot *slot;
	struct volume volume = { 0 };

	for (size_t index = 0; (slot = rt_qp_stats_next(qp_stats, &index)); index++) {
		bool here = slot->port == port->number &&
			    strncmp(slot->device, port->device, sizeof(slot->device)) == 0;
		uint32_t mtu = slot->mtu;

		for (int verb = 0; verb < RT_VERBS; verb++) {
			double bytes = (double)rt_slot_bytes(slot, verb);

			if (!here && verb != RT_VERB_READ)
				continue;
			volume.bytes += bytes;
			volume.packets += (double)(slot->own.verbs[verb].messages +
						   slot->shared.verbs[verb].messages) +
					  (mtu ? bytes / mtu : 0);
		}
	}
	return volume;
}

static void check_port(const struct rt_qp_stats *qp_stats,
		       const struct rt_snapshot *const snapshots[2],
		       const struct rt_snapshot_port *const ports[2], rt_unseen_fn *found)
{
	double bytes = rise(snapshots, ports, RT_TX_BYTES),
	       packets = rise(snapshots, ports, RT_TX_PACKETS);
	const struct rt_port *port = &ports[1]->port;
	struct volume job;
	double explained;

	if (packets <= CHATTER_PACKETS)
		return;
	job = posted(qp_stats, port);
	/* Each packet that came in may have been acknowledged. */
	explained = job.packets * MARGIN + MAX(rise(snapshots, ports, RT_RX_PACKETS), 0) +
		    CHATTER_PACKETS;
	if (bytes >= 0 ? bytes <= job.bytes * MARGIN + explained * HEADER_BYTES +
					  CHATTER_PACKETS * 4096 :
			 packets <= explained)
		return;
	found(&(struct rt_unseen_traffic){ port, bytes, packets, job.bytes });
}

void rt_find_unseen_traffic(const struct rt_qp_stats *qp_stats, const struct rt_snapshot *before,
			    const struct rt_snapshot *after, rt_unseen_fn *found)
{
	for (size_t was = 0, is = 0; was < before->n_ports && is < after->n_ports;) {
		int order = rt_port_compare(&before->ports[was]->port, &after->ports[is]->port);

		if (!order)
			check_port(qp_stats, (const struct rt_snapshot *[]){ before, after },
				   (const struct rt_snapshot_port *[]){ before->ports[was],
									after->ports[is] },
				   found);
		was += order <= 0;
		is += order >= 0;
	}
}
