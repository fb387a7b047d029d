/* A path such as `updates.updates.text`, resolved once for one packet type. It has no indices: it goes
 * through every element of an array, every value of a map, and whichever member a union holds. */
#pragma once

#include "base/text.h"
#include "filters/packet.h"

enum { HG_PATH_DEPTH = 32 };

struct hg_path_step {
	const struct hg_field **fields; /* one for each struct that can be there and has the name */
	size_t count;
};

struct hg_field_path {
	struct hg_path_step *steps;
	size_t depth;
};

/* The furthest that a path got in any type that it was tried on, for the error if it fits none. */
struct hg_path_miss {
	size_t depth;
	struct hg_nearest nearest;
};

/* NULL if the type has no such path. Names may differ in case. An empty path is the packet itself. */
const struct hg_field_path *hg_path_bind(struct hg_arena *arena, const struct hg_type *type,
					 struct hg_span path, struct hg_path_miss *miss);
bool hg_path_equal(const struct hg_field_path *a, const struct hg_field_path *b);

/* What an array or a map holds, however deep; any other type itself. */
const struct hg_type *hg_type_innermost(const struct hg_type *type);

/* False if none of the struct's fields is text or can have any inside. */
bool hg_type_has_text_fields(const struct hg_type *type);

/* The way from the packet to a value that a walk has reached. */
struct hg_trail {
	struct hg_trail *parent;      /* NULL for the packet */
	const struct hg_field *field; /* or else an element: */
	size_t index;
	struct hg_value *value; /* private */
};

/* The value there, to be changed. Only this makes a walk an edit. */
struct hg_value *hg_trail_edit(struct hg_trail *trail, struct hg_packet *packet);

enum hg_reach {
	HG_REACH_FIELDS,   /* the last field as it is, even if absent */
	HG_REACH_ELEMENTS, /* the same, but each element if it is an array or a map */
	HG_REACH_TEXTS,    /* the same, and then every text anywhere in a struct */
};

/* Returns true to end the walk. */
typedef bool hg_visit_fn(void *user, struct hg_view view, struct hg_trail *trail);

/* Whether a visit ended it. The codec's limit on nesting bounds the recursion. */
bool hg_path_walk(const struct hg_field_path *path, struct hg_view packet, enum hg_reach reach,
		  hg_visit_fn *visit, void *user);
