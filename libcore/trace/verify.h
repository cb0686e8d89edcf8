/* Holds what the probes read through a layout against what the kernel says by netlink. */
#pragma once

#include "bpf/trace_layout.h"
#include "libcore/bpf/loader.h"
#include "libcore/trace/tracer.h"

/*
 * Checks each selected device, and one queue pair if a selected port has the management one.
 * Returns -EPROTO if they disagree, and another error if nothing could be compared.
 */
int rt_layout_verify(const struct bpf_object *object, volatile struct trace_witness *witness,
		     struct rt_host *host, const struct rt_tracer_config *config);
