/* What `hygate read` asks of each connection's shadow: --state, --findings, --block and --why. */
#pragma once

#include "cli/command.h"
#include "filters/conn.h"
#include "store/terrain/terrain.h"

struct hg_question {
	enum { HG_ASK_NOTHING, HG_ASK_STATE, HG_ASK_FINDINGS, HG_ASK_BLOCK, HG_ASK_WHY } kind;
	struct hg_place block;
	const char *subject;
	bool json;
};

/* False after reporting bad usage. */
bool hg_question_parse(const struct hg_args *args, struct hg_question *question);
/* Appends the answer. The connection has a schema. */
void hg_question_answer(const struct hg_question *question, struct hg_conn *conn, struct hg_buf *out);
