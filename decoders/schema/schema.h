/* A schema: every packet of one game build, compiled from its layout file (docs/extend/schemas.md). It never
 * changes once it is made, so any thread may read it. Everything that it points to lives as long as it. */
#pragma once

#include "base/arena.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/table.h"
#include "decoders/schema/role.h"

enum {
	HG_DEFAULT_LIMIT = 4096000,   /* of a text, array or map whose type states none */
	HG_MAX_RECURSION = 32,        /* structs that can hold themselves, one inside the other */
	HG_MAX_DEPTH = 256,           /* structs, unions, arrays and maps of any type, one inside the other */
	HG_MAX_EMPTY_ELEMENTS = 4096, /* array elements that take no bytes, in one payload */
};

/* Inbound is from the player, as in the game's PacketAdapters. */
enum hg_dir { HG_INBOUND, HG_OUTBOUND };

enum hg_channel { HG_CHANNEL_DEFAULT, HG_CHANNEL_CHUNKS, HG_CHANNEL_WORLD_MAP, HG_CHANNEL_VOICE };

enum hg_kind {
	HG_BOOL,  /* bool and bit(N) */
	HG_INT,   /* i8 to i64 */
	HG_FLOAT, /* f32, f64 */
	HG_UUID,
	HG_TEXT,  /* str, ascii and their fixed forms */
	HG_BYTES, /* i8[] */
	HG_ENUM,
	HG_STRUCT, /* also Vector3fc and its like, with the fields x, y, z, w */
	HG_UNION,
	HG_ARRAY,
	HG_MAP,
};

struct hg_field {
	const char *name;
	const struct hg_type *type;
	const struct hg_type *owner; /* the struct that it belongs to */
	int32_t null_bit;            /* -1 if it cannot be absent */
	int32_t offset; /* of a fixed field; of a variable one, that of its offset-table entry, or -1 */
	bool has_min;
	int64_t min;
};

/* A value of an enum, or a member of a union. */
struct hg_choice {
	const char *name;
	int32_t number;
	const struct hg_type *type; /* of a union's member */
};

struct hg_type {
	enum hg_kind kind;
	const char *name; /* as a layout file spells it */
	bool fixed;       /* it always takes `size` bytes */
	uint32_t size;    /* of a variable struct, its var_start */
	uint32_t limit;   /* most bytes of text, or elements */

	uint8_t mask; /* bool: the bits of its byte that mean true */
	bool ascii;   /* text */
	bool sparse;  /* array: elements may be absent */

	const struct hg_type *element; /* array; a map's values */
	const struct hg_type *key;     /* map */

	const struct hg_field *fields; /* struct, in declaration order */
	size_t field_count;
	const char *opaque; /* its packet's. Then it has no fields, and no payload passes for it */

	const struct hg_choice *choices; /* enum, union; by rising number */
	size_t choice_count;

	/* Worked out once, so that walking a payload decides nothing that the schema already settles. */
	size_t index;   /* in schema->types */
	bool plain;     /* any bytes will do for it, or for a variable struct's fixed fields */
	bool verbatim;  /* fixed, and each of its values has one encoding only */
	bool recursive; /* it can hold itself */
	const struct hg_field **checked; /* struct: the fixed fields that some bytes will not do for */
	size_t checked_count;
	const struct hg_field **vars; /* struct: the variable fields, in wire order */
	size_t var_count;
};

/* What a packet may hold that filters need to read, but that is never logged, recorded or shown. */
enum hg_privacy {
	HG_PRIVACY_NONE,
	HG_PRIVACY_CHAT,     /* a chat line, which may be a secret command */
	HG_PRIVACY_COMMAND,  /* a command that is still being typed */
	HG_PRIVACY_ARGUMENT, /* an argument that is still being typed, of a command that is not named */
	HG_PRIVACY_FORM,     /* the fields of a form, as JSON */
	HG_PRIVACY_ECHO,     /* the server's text, which may quote a secret command */
	HG_PRIVACY_REFERRAL, /* data that one server hands to another */
	HG_PRIVACY_VOICE,    /* audio */
};

struct hg_packet_type {
	int32_t id;
	size_t index; /* in schema->packets, for tables kept beside the schema */
	const char *name, *category;
	bool travels[2]; /* by enum hg_dir */
	enum hg_channel channel;
	bool compressed;
	uint32_t max_bytes; /* the game's own limit */
	enum hg_role role;
	enum hg_privacy privacy;
	bool names_a_secret;        /* see secret.h */
	const struct hg_type *type; /* a struct */
	/* Why its layout is not known, or NULL if it is. Untrusted text, but printable ASCII. */
	const char *opaque;
};

struct hg_schema {
	int32_t build, crc;
	int32_t version; /* the ALPN is hytale/VERSION */
	const char *game;
	const char *origin;    /* the file, or "bundled" */
	struct hg_span source; /* the file's text, for a recording to carry; empty for a bundled one */
	char digest[HG_FINGERPRINT_TEXT_BYTES]; /* of `source`; empty without one */
	const struct hg_packet_type *packets;   /* by rising id */
	size_t packet_count;
	const struct hg_packet_type *by_role[HG_ROLE_COUNT]; /* NULL where it is missing or opaque */
	const struct hg_type **types;                        /* all of them, i32 and str[] too */
	size_t type_count;

	/* private */
	const struct hg_packet_type **by_id;
	size_t id_count;
	struct hg_table by_name;
	struct hg_arena arena;
};

/* Compiles a layout file's text, which is untrusted: any schema that comes back is safe to walk.
 * NULL on failure, with origin and the faulty type in the message. */
struct hg_schema *hg_schema_new(struct hg_span json, const char *origin, struct hg_error *err);
/* The same for one that is not bundled: it keeps its source. */
struct hg_schema *hg_schema_new_carried(struct hg_span json, const char *origin, struct hg_error *err);
void hg_schema_free(struct hg_schema *schema);

/* Each returns NULL where there is none, and those that take a type take NULL too. */
const struct hg_packet_type *hg_schema_packet(const struct hg_schema *schema, int32_t id);
const struct hg_packet_type *hg_schema_packet_named(const struct hg_schema *schema, const char *name);
/* A struct, union or enum, or a packet's struct. */
const struct hg_type *hg_schema_type(const struct hg_schema *schema, const char *name);
const struct hg_field *hg_type_field(const struct hg_type *type, const char *name);
const struct hg_choice *hg_type_choice(const struct hg_type *type, const char *name);
/* The same for names that are part of a longer text. */
const struct hg_field *hg_type_field_span(const struct hg_type *type, struct hg_span name);
const struct hg_choice *hg_type_choice_span(const struct hg_type *type, struct hg_span name);
const struct hg_choice *hg_type_choice_numbered(const struct hg_type *type, int64_t number);
/* The member of a union that is this struct. */
const struct hg_choice *hg_type_member(const struct hg_type *type, const struct hg_type *member);

/* False for the struct of an opaque packet, with the reason in err. */
static inline bool hg_type_is_known(const struct hg_type *type, struct hg_error *err)
{
	return !type->opaque || hg_fail(err, "it is opaque in this schema (%s)", type->opaque);
}

/* As a layout file spells them. */
const char *hg_channel_name(enum hg_channel channel);
const char *hg_packet_direction(const struct hg_packet_type *packet);
