/* What `hygate read` asks of each connection's shadow: --state, --findings, --block and --why. */
#pragma once

#include "cli/command.h"
#include "filters/conn.h"
#include "store/terrain/terrain.h"

struct hg_read_query {
	enum {
		HG_QUERY_NOTHING,
		HG_QUERY_STATE,
		HG_QUERY_FINDINGS,
		HG_QUERY_BLOCK,
		HG_QUERY_WHY,
		HG_QUERY_ENTITY
	} kind;
	struct hg_place block;
	const char *subject;
	bool json;
};

/* False after reporting bad usage. */
bool hg_read_query_parse(const struct hg_args *args, struct hg_read_query *query);
/* At the end of the input, before the open connections end one by one: notes what each needs of the others.
 */
void hg_read_query_prepare(const struct hg_read_query *query, struct hg_inspector *inspector);
/* Appends the answer. The connection has a schema. */
void hg_read_query_answer(const struct hg_read_query *query, struct hg_conn *conn, struct hg_buf *out);
