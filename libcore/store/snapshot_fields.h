/* The fields of a snapshot's row, for both its writer and its reader. */
#pragma once

/* X(id, name, type, whether a reader requires it), in the order in which they are written. */
#define RT_SNAPSHOT_FIELDS(X)                        \
	X(TS, "ts", TIME, true)                      \
	X(HOST, "host", TEXT, true)                  \
	X(DEVICE, "device", TEXT, true)              \
	X(PORT, "port", UINT, true)                  \
	X(COUNTER, "counter", TEXT, true)            \
	X(CLASS, "class", TEXT, true)                \
	X(VALUE, "value", UINT, true)                \
	X(SATURATED, "saturated", BOOL, false)       \
	X(BOOT_ID, "boot_id", TEXT, true)            \
	X(MONO_NS, "mono_ns", UINT, true)            \
	X(KIND, "kind", TEXT, true)                  \
	X(BITS, "bits", UINT, true)                  \
	X(SCALE, "scale", UINT, true)                \
	X(GUID, "guid", TEXT, true)                  \
	X(DEV_INDEX, "dev_index", UINT, true)        \
	X(HOST_PORTS, "host_ports", UINT, true)      \
	X(NETDEV, "netdev", TEXT, false)             \
	X(VALUE_MOD, "value_mod", UINT, false)       \
	X(FORMAT, "format", UINT, false)             \
	X(REGISTRATION, "registration", TEXT, false) \
	X(TEXT, "text", TEXT, false)

#define RT_SNAPSHOT_FIELD_ID(id, name, type, required) SNAP_##id,

enum rt_snapshot_field {
	RT_SNAPSHOT_FIELDS(RT_SNAPSHOT_FIELD_ID) SNAP_COLUMNS
};
