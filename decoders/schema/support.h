/* What a schema cannot serve. Each user of a schema says what it lacks, by name, and then who it is. That
 * makes one line of printable text, or none if nothing was lacking. */
#pragma once

#include "base/buf.h"
#include "decoders/schema/schema.h"

/* Set `schema` and `report`, and zero the rest. Nothing is held after hg_support_conclude(). */
struct hg_support {
	const struct hg_schema *schema;
	void (*report)(void *user, const char *line);
	void *user;
	size_t count; /* of lines */

	/* private */
	char **lacks;
	size_t lack_count;
	bool has_more;
};

/* Notes one thing that is lacking, such as "X is missing". A repeat is left out. */
void hg_support_lack(struct hg_support *support, const char *format, ...) HG_PRINTF(2);

/* Notes what is missing, opaque or of another kind: the packet, and then each word of `needs`.
 *
 *   a.b,c:KIND  The fields a.b and a.c. A path goes through arrays and maps. KIND is bool, int, number, uuid,
 *               text, bytes, enum, struct, array or map.
 *   a=X,Y       These values of an enum, or members of a union.
 *   Type.a      A path that starts at another type; or the type alone.
 *   ?a:KIND     A build may lack the field.
 *   ?           As the first word: a build may lack the packet.
 *   Other?      As the first word: it may if it has the packet Other. */
void hg_support_need(struct hg_support *support, const char *packet, const char *needs);

/* Reports what was noted since the last call, as what this user cannot be served with. */
void hg_support_conclude(struct hg_support *support, const char *user, ...) HG_PRINTF(2);
