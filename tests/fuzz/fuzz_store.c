/* The store's systems. The first piece has the build and the limits. Each other is an event: a byte each for
 * what it is, the time since the last, and the packet's type; then the choices for it, or its payload. */
#include "store/report.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/values.h"
#include "tests/support/inspected.h"
#include "tests/support/updates.h"

enum event { CHOSEN, RAW, WITHHELD, MISSED, IN_SNAPSHOT, REBUILD, WHY, EVENTS };
enum { INBOUND = 0x80, MAX_TYPES = 128 };

/* Those that the store has a use for. */
static size_t list_types(const struct hg_schema *schema, const struct hg_packet_type *types[MAX_TYPES])
{
	size_t count = 0;

	for (size_t i = 0; i < schema->packet_count && count < MAX_TYPES; i++)
		if (hg_shadow_wants(&schema->packets[i]))
			types[count++] = &schema->packets[i];
	assert_true(count);
	return count;
}

static void show(struct hg_shadow *shadow, enum event event, struct hg_observed_packet packet,
		 struct hg_span bytes)
{
	struct hg_error err;

	packet.payload = bytes;
	packet.dir = packet.type->travels[packet.dir] ? packet.dir : !packet.dir;
	packet.is_snapshot = event == IN_SNAPSHOT;
	packet.rule = event == WITHHELD ? "a rule" : NULL;
	if ((event == RAW || fuzz_payload(&bytes, packet.type->type, &packet.payload)) &&
	    !hg_codec_check(fuzz_codec(), packet.type->type, packet.payload, &packet.view, &err))
		(event == WITHHELD ? hg_shadow_withheld : hg_shadow_apply)(shadow, &packet);
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	const struct hg_schema *schema = fuzz_schema(fuzz_take(pieces, 1));
	const struct hg_packet_type *types[MAX_TYPES];
	size_t type_count = list_types(schema, types), scale = fuzz_take(pieces, 1) % 12;
	struct hg_shadow_limits limits = { 1 << scale, 1 << scale, (size_t)32768 << scale };
	struct hg_shadows *common = hg_shadows_new(&limits);
	struct hg_shadow *shadow = hg_shadow_new(common, schema, NULL), *rebuilt;
	struct hg_buf why = { 0 };
	int64_t now_us = FUZZ_START_US;

	for (struct hg_span *in = pieces + 1; in < pieces + count; in++) {
		enum event event = fuzz_take(in, 1) % EVENTS;
		int64_t pause = (int64_t)fuzz_take(in, 1);
		uint64_t choice = fuzz_take(in, 1);
		struct hg_observed_packet packet = { .type = types[choice % MAX_TYPES % type_count],
						     .dir = choice & INBOUND ? HG_INBOUND : HG_OUTBOUND,
						     .time_us = now_us +=
						     (pause < 248 ? pause : 240 - pause) * pause * 500 };

		if (event == REBUILD) {
			rebuilt = fuzz_rebuild(shadow);
			hg_shadow_free(shadow);
			shadow = rebuilt;
		} else if (event == WHY) {
			hg_shadow_tick(shadow, now_us);
			hg_report_why(shadow, fuzz_text(*in), &why);
		} else if (event == MISSED) {
			hg_shadow_missed(shadow, packet.type);
		} else {
			show(shadow, event, packet, *in);
		}
	}
	hg_shadow_free(fuzz_rebuild(shadow));
	hg_shadow_free(shadow);
	hg_shadows_free(common);
	hg_buf_fini(&why);
}

static void seed_event(enum event event, size_t type)
{
	seed_next_piece();
	seed_number(event | 20 << 8 | type << 16, 3);
}

/* With ' for ". */
static void seed_packet(const struct hg_schema *schema, const char *name, const char *json)
{
	const struct hg_packet_type *types[MAX_TYPES];
	struct hg_arena arena = { 0 };
	struct hg_buf payload = { 0 };
	struct hg_error err;

	for (size_t i = list_types(schema, types); i--;)
		if (!strcmp(types[i]->name, name)) {
			assert_true(hg_value_encode(test_value(&arena, types[i], json), &payload, &err));
			seed_event(RAW, i);
			seed_bytes(hg_buf_span(&payload));
		}
	hg_buf_fini(&payload);
	hg_arena_fini(&arena);
}

static void seed_join(size_t build)
{
	const struct hg_schema *schema = fuzz_schema(build);

	seed_number(build | 8 << 8, 2);
	seed_packet(schema, "UpdateEntityStatTypes",
		    "{'type':'Init','maxId':4,'types':[[3,{'id':'Health','value':80,'max':100}]]}");
	seed_packet(schema, "JoinWorld", "{'clearWorld':true}");
	seed_packet(schema, "SetClientId", "{'clientId':1}");
	seed_packet(schema, "EntityUpdates",
		    "{'updates':[{'networkId':1,'updates':[" AT(0, 1, 0) "," MODEL("Player") "]}]}");
	seed_packet(schema, "ClientReady", "{'readyForGameplay':true}");
}

/* A section, and then a packet about it. values.c says which choices make long arrays. */
static void seed_edits(size_t build, size_t type, const char *choices)
{
	seed_join(build);
	seed_packet(fuzz_schema(build), "SetChunk", "{}");
	seed_event(WITHHELD, type);
	seed_event(CHOSEN, type);
	seed_number(0, 3);
	seed_text("%s", choices);
	seed_event(WHY, 0);
	seed_text("0,0,0");
	seed_end();
}

void fuzz_make_seeds(void)
{
	const struct hg_packet_type *types[MAX_TYPES];

	for (size_t build = 0; build < test_catalog()->count; build++)
		for (size_t i = list_types(fuzz_schema(build), types); i--;) {
			for (int round = strcmp(types[i]->name, "EntityUpdates") ? 1 : 40; round--;) {
				seed_join(build);
				for (int repeat = 0; repeat < 2; repeat++) {
					seed_event(CHOSEN, i);
					seed_noise(80);
				}
				seed_event(WHY, 0);
				seed_text("%s", i % 2 ? "1" : "0,1,0");
				seed_end();
			}
			if (types[i]->channel != HG_CHANNEL_CHUNKS)
				continue;
			seed_edits(build, i, "\1\1\1");
			seed_edits(build, i, "\xff");
			seed_edits(build, i, "\xff\xff");
		}
}
