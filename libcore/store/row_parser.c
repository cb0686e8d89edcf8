#include "libcore/store/row_parser.h"

#include <ctype.h>
#include <jansson.h>

#define BOM "\xef\xbb\xbf"

#define complain(parser, format, ...)                            \
	rt_input_complain((parser)->input, "line %llu: " format, \
			  (unsigned long long)(parser)->line, ##__VA_ARGS__)

void rt_row_parser_init(struct rt_row_parser *parser, struct rt_input_buffer *input,
			const char *const *names, size_t n_names)
{
	*parser = (struct rt_row_parser){
		.input = input, .names = names, .n_names = n_names, .next_line = 1
	};
	for (size_t i = 0; i < n_names; i++)
		parser->lengths[i] = strlen(names[i]);
}

static int position_of(const struct rt_row_parser *parser, const char *name)
{
	for (size_t i = 0; i < parser->n_names; i++)
		if (strcmp(parser->names[i], name) == 0)
			return (int)i;
	return -1;
}

/* Undoes the writer's escapes, in place. In JSON they stand only for bytes that are not UTF-8. */
static void unescape(char *text, bool json)
{
	static const char letters[] = "tnr\\", meanings[] = "\t\n\r\\";
	char *to = text;

	for (const char *at = text; *at; at++) {
		const char *letter = *at == '\\' && at[1] && !json ? strchr(letters, at[1]) : NULL;

		if (letter) {
			*to++ = meanings[letter - letters];
			at++;
		} else if (*at == '\\' && at[1] == 'x' && isxdigit((unsigned char)at[2]) &&
			   isxdigit((unsigned char)at[3]) && (!json || at[2] >= '8')) {
			*to++ = (char)strtoul((char[]){ at[2], at[3], 0 }, NULL, 16);
			at += 3;
		} else {
			*to++ = *at;
		}
	}
	*to = '\0';
}

static inline char *skip_space(struct rt_row_parser *parser, char *at)
{
	for (; rt_unlikely(*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'); at++)
		parser->next_line += *at == '\n';
	return at;
}

/* `at` is the opening quote. Terminates the text in place; returns what follows it, or NULL. */
static char *json_string_at(char *at)
{
	char *end = at + 1;
	bool escaped = false;
	json_t *string;

	for (;; end += 2, escaped = true) {
		while (*end != '"' && *end != '\\' && (unsigned char)*end >= ' ')
			end++;
		if (*end != '\\' || !end[1])
			break;
	}
	if (*end != '"')
		return NULL;
	if (escaped) {
		string = json_loadb(at, (size_t)(end + 1 - at), JSON_DECODE_ANY, NULL);
		if (!string)
			return NULL;
		memcpy(at + 1, json_string_value(string), json_string_length(string) + 1);
		json_decref(string);
		unescape(at + 1, true);
	}
	*end = '\0';
	return end + 1;
}

/* An array or object that someone has added as a field. */
static char *skip_nested(struct rt_row_parser *parser, char *at)
{
	for (unsigned depth = 0; at && *at;) {
		at = skip_space(parser, at);
		if (*at == '"') {
			at = json_string_at(at);
			continue;
		}
		depth += (unsigned)((*at == '[' || *at == '{') - (*at == ']' || *at == '}'));
		at += *at != '\0';
		if (!depth)
			return at;
	}
	return NULL;
}

/* Rows repeat their keys in order, so the first guess is nearly always right. */
static char *json_key(struct rt_row_parser *parser, char *at, size_t place, int *position)
{
	int guess = parser->keys[place % RT_FIELDS_MAX];
	char *end;

	if (guess >= 0 && parser->input->end - at > (ptrdiff_t)parser->lengths[guess] + 1 &&
	    at[parser->lengths[guess] + 1] == '"' &&
	    memcmp(at + 1, parser->names[guess], parser->lengths[guess]) == 0) {
		*position = guess;
		return at + parser->lengths[guess] + 2;
	}
	end = json_string_at(at);
	if (end)
		*position = parser->keys[place % RT_FIELDS_MAX] = position_of(parser, at + 1);
	return end;
}

/* Returns what follows the value's comma or closing brace, which goes to `closer`; or NULL. */
static char *json_value(struct rt_row_parser *parser, char *at, struct rt_field *field,
			char *closer)
{
	char *end = at;

	*field = (struct rt_field){ at, true };
	if (*at == '"') {
		field->text++;
		end = json_string_at(at);
	} else if (*at == '[' || *at == '{') {
		end = skip_nested(parser, at);
	} else {
		while (*end > ' ' && *end != ',' && *end != '}')
			end++;
		if (end - at == 4 && memcmp(at, "null", 4) == 0)
			field->text = NULL;
	}
	if (!end || end == at)
		return NULL;
	at = skip_space(parser, end);
	*closer = *at;
	if (*closer != ',' && *closer != '}')
		return NULL;
	*end = '\0';
	return at + 1;
}

static int json_row(struct rt_row_parser *parser)
{
	struct rt_input_buffer *input = parser->input;
	char *at = input->at + 1, closer = ',';

	for (size_t place = 0; at && closer == ','; place++) {
		struct rt_field other;
		int position = -1;

		at = skip_space(parser, at);
		at = *at == '"' ? json_key(parser, at, place, &position) : NULL;
		at = at ? skip_space(parser, at) : NULL;
		at = at && *at == ':' ? skip_space(parser, at + 1) : NULL;
		if (at)
			at = json_value(parser, at,
					position < 0 ? &other : &parser->values[position], &closer);
	}
	if (at && (size_t)(at - input->at) <= RT_ROW_MAX) {
		input->at = at;
		return 1;
	}
	if (at || (rt_input_left(input) >= RT_ROW_MAX && !memchr(input->at, '}', RT_ROW_MAX)))
		return complain(parser, "a row is longer than %zu KiB", RT_ROW_MAX >> 10);
	return complain(parser, "this row is cut off, or is not valid JSON");
}

static size_t split(char *line, char **parts)
{
	size_t count = 0;

	while (line && count < RT_FIELDS_MAX)
		parts[count++] = strsep(&line, "\t");
	return count + (line != NULL);
}

static bool take_header(struct rt_row_parser *parser, char **parts, size_t count)
{
	size_t known = 0;

	/* A row could hold one of the names as a value, but not three. */
	if (parser->n_columns && isdigit((unsigned char)parts[0][0]))
		return false;
	for (size_t i = 0; i < count; i++)
		known += position_of(parser, parts[i]) >= 0;
	for (size_t i = 0; known >= 3 && i < count; i++)
		parser->columns[i] = position_of(parser, parts[i]);
	if (known >= 3)
		parser->n_columns = count;
	return known >= 3;
}

/* The last of the names is a text, in which a dash always stands alone. */
static bool may_be_cut(const struct rt_row_parser *parser, int position, const char *value)
{
	if (position == (int)parser->n_names - 1)
		return strcmp(value, "-") != 0;
	return position < 0 || !(parser->fixed_width >> position & 1);
}

/* Returns 0 for a header. */
static int text_row(struct rt_row_parser *parser)
{
	struct rt_input_buffer *input = parser->input;
	char *line = input->at, *end = strchrnul(line, '\n'), *parts[RT_FIELDS_MAX];
	bool whole = *end == '\n';
	size_t count;

	if ((size_t)(end - line) >= RT_ROW_MAX)
		return complain(parser, "a line is longer than %zu KiB", RT_ROW_MAX >> 10);
	if (!whole && end < input->end)
		return complain(parser,
				"there is a NUL byte: this is binary or UTF-16, not UTF-8 text");
	input->at = end + whole;
	parser->next_line++;
	while (end > line && (end[-1] == '\r' || end[-1] == ' ' || end[-1] == '\t'))
		end--;
	*end = '\0';
	if (strchr(line, '\r'))
		return complain(parser, "there is a CR without LF; lines must end in LF or CRLF");
	count = split(line, parts);
	if (count > RT_FIELDS_MAX)
		return complain(parser, "there are more than %d fields", RT_FIELDS_MAX);
	if (take_header(parser, parts, count))
		return 0;
	if (!parser->n_columns && count > 2)
		return complain(
			parser,
			"'%.60s' begins no header; is that missing, or are its names quoted, padded or in capitals?",
			line);
	if (!parser->n_columns || count == 1)
		return complain(parser,
				"'%s%.60s' is neither JSON nor tab-separated under a header",
				parser->prefix_line == parser->line ? parser->prefix : "", line);
	if (count != parser->n_columns)
		return complain(parser,
				"the header has %zu fields and this line %zu: is it cut off?",
				parser->n_columns, count);
	if (!whole && may_be_cut(parser, parser->columns[count - 1], parts[count - 1]))
		return complain(parser, "the last line has no end, and may be cut off");
	for (size_t i = 0; i < count; i++) {
		bool unknown = strcmp(parts[i], "-") == 0;

		if (strchr(parts[i], '\\'))
			unescape(parts[i], false);
		if (parser->columns[i] >= 0)
			parser->values[parser->columns[i]] =
				(struct rt_field){ unknown ? NULL : parts[i], true };
	}
	return 1;
}

/* Steps over one thing that is no part of a row. Returns false at a row, or at the end. */
static bool skip_filler(struct rt_row_parser *parser)
{
	struct rt_input_buffer *input = parser->input;
	size_t word;

	if (*input->at == '{' || input->at == input->end)
		return false;
	if (*input->at == '[' || (*input->at == ']' && parser->depth)) {
		parser->depth += *input->at++ == '[' ? 1U : -1U;
		return true;
	}
	if (strchr(parser->depth ? " \t\r\n," : " \t\r\n", *input->at) && *input->at) {
		parser->next_line += *input->at++ == '\n';
		return true;
	}
	word = strncmp(input->at, BOM, 3) == 0 ? 3 : strcspn(input->at, " \t\n\"");
	if (strncmp(input->at, BOM, 3) != 0 &&
	    (!word || input->at[word - 1] != ':' || input->at[word] != ' '))
		return false;
	rt_copy(parser->prefix, MIN(word + 2, sizeof(parser->prefix)), input->at);
	parser->prefix_line = input->at[word - 1] == ':' ? parser->next_line : 0;
	input->at += word;
	return true;
}

int rt_row_parser_next(struct rt_row_parser *parser)
{
	struct rt_input_buffer *input = parser->input;
	int got = 0;

	memset(parser->values, 0, parser->n_names * sizeof(*parser->values));
	while (!got) {
		int err = rt_input_need(input, RT_ROW_MAX + 1);

		if (err)
			return err;
		if (rt_unlikely(*input->at != '{' && rt_input_at_gzip(input))) {
			got = rt_input_enter_gzip(input);
			continue;
		}
		if (skip_filler(parser))
			continue;
		parser->line = parser->next_line;
		if (input->at == input->end)
			return parser->depth ? complain(parser, "the array of rows is cut off") : 0;
		parser->json = *input->at == '{';
		got = parser->json ? json_row(parser) : text_row(parser);
	}
	return got;
}
