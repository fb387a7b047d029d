/* The state of hg_schema_new(), and the steps that it takes. Private to decoders/.
 * Every call that fails has put the reason in `err`. */
#pragma once

#include <jansson.h>

#include "decoders/schema/schema.h"

enum {
	HG_MAX_TYPES = 16384,
	HG_MAX_FIXED_BYTES = 1 << 20, /* also bounds the smallest value of any type */
};

/* A type while it can still be changed. */
struct hg_type_draft {
	struct hg_type type;
	json_t *source; /* of an enum, union or struct of the file */

	/* analysis.c */
	bool is_begun;   /* a type is measured once, so one that is met again midway holds itself */
	unsigned height; /* 0 until it is measured */
	size_t least_bytes;
	size_t order, lowest_order;
	struct hg_type_draft *below;
	bool on_stack;
};

struct hg_compiler {
	struct hg_schema *schema;
	struct hg_arena *arena;
	struct hg_type_draft **drafts; /* by type.index */
	size_t draft_count;
	struct hg_error *err;
};

/* types.c */
/* Copies the type, and makes it known by its name, which must be new. */
struct hg_type_draft *hg_compiler_add(struct hg_compiler *c, struct hg_span name, struct hg_type type);
void hg_compiler_add_builtins(struct hg_compiler *c);
/* The type that is spelt so, such as map<str,Item[]>. The file's own types are all declared by now. */
const struct hg_type *hg_compiler_type(struct hg_compiler *c, struct hg_span spelling);

/* layout.c */
bool hg_compiler_int(struct hg_compiler *c, json_t *object, const char *key, int64_t min, int64_t max,
		     int64_t *out);
bool hg_compiler_name_is_valid(struct hg_compiler *c, const char *name);
/* A copy of the name that is under the key. */
const char *hg_compiler_name(struct hg_compiler *c, json_t *object, const char *key);
/* Declaring gives a struct its size, which is all that another type needs of it to be defined. */
struct hg_type_draft *hg_compiler_declare_struct(struct hg_compiler *c, const char *name, json_t *source);
bool hg_compiler_define_struct(struct hg_compiler *c, struct hg_type_draft *draft);

/* analysis.c: refuses types that have no finite value, and fills in what walking them relies on. */
bool hg_compiler_analyse(struct hg_compiler *c);
