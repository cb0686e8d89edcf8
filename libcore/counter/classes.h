/* The catalogue's table of names, for catalogue.c. */
#pragma once

#include "libcore/counter/port.h"

/* The most names that the table may have, without and with a '*'. */
#define RT_MAX_PLAIN_NAMES 512
#define RT_MAX_WILD_NAMES 512

struct rt_class_entry {
	enum rt_class class;
	uint8_t bits;	    /* 32 where mlx4 and mlx5 wrap there, else 64 */
	const char *parent; /* a counter that counts the same events, among others */
	const char *names;  /* separated by '|'; one '*' in a name stands for any text */
};

/* A plain name wins, and then the first that has a '*'. Ended by NULL names. */
extern const struct rt_class_entry rt_class_entries[];
