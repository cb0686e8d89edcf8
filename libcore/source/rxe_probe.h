/* Soft-RoCE's bytes, counted in the kernel from the moment that a device is added here. */
#pragma once

#include "bpf/rxe.h"
#include "libcore/util/base.h"

struct rt_rxe_probe;

int rt_rxe_probe_open(struct rt_rxe_probe **probe);
void rt_rxe_probe_close(struct rt_rxe_probe *probe);
/* The hooks are in place only while there is a device, so they never outlive the module. */
int rt_rxe_probe_add(struct rt_rxe_probe *probe, uint32_t dev_index);
void rt_rxe_probe_remove(struct rt_rxe_probe *probe, uint32_t dev_index);
/* Any thread may call this. */
int rt_rxe_probe_read(const struct rt_rxe_probe *probe, uint32_t dev_index,
		      struct rxe_bytes *bytes);
