/*
 * Splits a file of rows into fields: tab-separated lines under a header, or flat JSON objects,
 * however jq has laid them out. Lines may carry the "host: " that pdsh, clush and srun put first.
 *
 * It does not build on jansson's trees, which hold no integer above 2^63 - 1 and take most of the
 * time that jq would. jansson does decode every string that has an escape in it.
 */
#pragma once

#include "libcore/store/input_buffer.h"

#define RT_ROW_MAX ((size_t)64 << 10)
#define RT_FIELDS_MAX 64

/* `text` is terminated, and NULL for an unknown value. It is valid until the next row. */
struct rt_field {
	char *text;
	bool given;
};

struct rt_row_parser {
	struct rt_input_buffer *input;
	const char *const *names;
	size_t n_names;
	uint64_t fixed_width; /* a bit for each of `names` in which a line may end without a LF */
	struct rt_field values[RT_FIELDS_MAX]; /* by position in `names` */
	uint64_t line;			       /* where the row began */
	bool json;

	uint64_t next_line;
	char prefix[64]; /* the last one */
	uint64_t prefix_line;
	unsigned depth; /* of the arrays around the rows */
	int columns[RT_FIELDS_MAX],
		keys[RT_FIELDS_MAX];   /* of the last header and object, in `names` */
	size_t n_columns;	       /* of the header */
	size_t lengths[RT_FIELDS_MAX]; /* of `names` */
};

void rt_row_parser_init(struct rt_row_parser *parser, struct rt_input_buffer *input,
			const char *const *names, size_t n_names);
/* 1 with a row, 0 at the end, or -errno; after -EBADMSG see input->problem. */
int rt_row_parser_next(struct rt_row_parser *parser);
