/* What NettyServer.java is to play, and what should then arrive at each end. A zeroed script is empty. */
#pragma once

#include "tests/support/rig.h"

struct script {
	struct hg_buf lines;
	struct hg_buf password_response; /* the frame that the stand-in server accepted */
	struct hg_buf from_client;
	struct hg_buf from_server[HG_STREAM_WORLD_MAP + 1]; /* by stream */
};

/* Frames of the login are played like any other, but the gateway has a login of its own with each end. So
 * they are left out of from_client and from_server. */
void script_read(struct script *script, const struct hg_schema *schema, const char *name,
		 struct hg_span frame);
void script_send(struct script *script, const struct hg_schema *schema, const char *name,
		 struct hg_span frame);
void script_close(struct script *script, uint64_t code, struct hg_span reason);
void script_fini(struct script *script);

/* A player joins the stand-in server of a direct rig, and the script takes down what both say. */
struct rig_player *script_rehearse_join(struct script *script, struct rig *rig, int build, const char *name);
