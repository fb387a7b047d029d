#include "base/alloc.h"
#include "store/content.h"
#include "store/entities/internal.h"
#include "store/findings.h"
#include "store/part.h"
#include "store/player/parts.h"
#include "store/terrain/internal.h"

enum { TICK_US = 250000 };

static const struct hg_shadow_part *const parts[] = { &hg_tables_part, &hg_entities_part, &hg_terrain_part,
						      &hg_player_part, &hg_pings_part };

struct resolved {
	const struct hg_per_schema *key;
	const struct hg_schema *schema;
	const void *memory;
};

struct thread_state {
	const struct hg_per_thread *key;
	void *state;
};

struct hg_shadows {
	struct hg_shadow_limits limits;
	struct hg_contents *contents;
	struct hg_arena arena;
	struct resolved *resolved;
	struct thread_state *states;
	size_t resolved_count, state_count;
};

/* For each packet type, the handlers of the parts that have one, and then NULL. */
struct hg_dispatch {
	const struct hg_handler *(*by_type)[HG_COUNT(parts) + 1];
};

struct hg_shadows *hg_shadows_new(const struct hg_shadow_limits *limits)
{
	struct hg_shadows *shadows = HG_NEW(struct hg_shadows);

	shadows->limits = *limits;
	shadows->contents = hg_contents_new(limits->content_bytes);
	return shadows;
}

void hg_shadows_limit(struct hg_shadows *shadows, const struct hg_shadow_limits *limits)
{
	shadows->limits = *limits;
	hg_contents_limit(shadows->contents, limits->content_bytes);
}

void hg_shadows_free(struct hg_shadows *shadows)
{
	for (size_t i = shadows->state_count; i--;)
		shadows->states[i].key->free(shadows->states[i].state);
	hg_contents_free(shadows->contents);
	hg_arena_fini(&shadows->arena);
	free(shadows->resolved);
	free(shadows->states);
	free(shadows);
}

void *hg_shadows_state(struct hg_shadows *shadows, const struct hg_per_thread *key)
{
	for (size_t i = 0; i < shadows->state_count; i++)
		if (shadows->states[i].key == key)
			return shadows->states[i].state;

	void *state = key->make();

	HG_APPEND(shadows->states, shadows->state_count, (struct thread_state){ key, state });
	return state;
}

static void *make_codec(void)
{
	return hg_codec_new(HG_DEFAULT_ZSTD_LEVEL);
}

static void free_codec(void *codec)
{
	hg_codec_free(codec);
}

struct hg_codec *hg_shadows_codec(struct hg_shadows *shadows)
{
	static const struct hg_per_thread key = { make_codec, free_codec };

	return hg_shadows_state(shadows, &key);
}

struct hg_contents *hg_shadows_contents(struct hg_shadows *shadows)
{
	return shadows->contents;
}

const void *hg_shadow_resolved(const struct hg_shadow *shadow, const struct hg_per_schema *key)
{
	struct hg_shadows *common = shadow->common;

	for (size_t i = 0; i < common->resolved_count; i++)
		if (common->resolved[i].key == key && common->resolved[i].schema == shadow->schema)
			return common->resolved[i].memory;

	void *memory = hg_arena_alloc(&common->arena, 1, key->bytes);

	key->make(memory, shadow->schema, &common->arena);
	HG_APPEND(common->resolved, common->resolved_count, (struct resolved){ key, shadow->schema, memory });
	return memory;
}

const struct hg_field *hg_schema_field(const struct hg_schema *schema, const char *name)
{
	const char *dot = strchr(name, '.');
	char *type = hg_span_dup(hg_span(name, dot - name));
	const struct hg_field *field = hg_type_field(hg_schema_type(schema, type), dot + 1);

	free(type);
	return field;
}

static const struct hg_handler *handler_of(const struct hg_shadow_part *part,
					   const struct hg_packet_type *type)
{
	for (const struct hg_handler *handler = part->handlers; handler->packet; handler++)
		if (!strcmp(handler->packet, type->name))
			return handler;
	return NULL;
}

bool hg_shadow_wants(const struct hg_packet_type *type)
{
	for (size_t p = 0; p < HG_COUNT(parts); p++)
		if (handler_of(parts[p], type))
			return true;
	return false;
}

void hg_shadow_check_support(struct hg_support *support)
{
	for (size_t p = 0; p < HG_COUNT(parts); p++) {
		for (const struct hg_handler *handler = parts[p]->handlers; handler->packet; handler++)
			hg_support_need(support, handler->packet, handler->needs);
		hg_support_conclude(support, "the store's %s", parts[p]->name);
	}
}

static void make_dispatch(void *memory, const struct hg_schema *schema, struct hg_arena *arena)
{
	struct hg_dispatch *dispatch = memory;

	dispatch->by_type = hg_arena_alloc(arena, schema->packet_count, sizeof *dispatch->by_type);
	for (size_t i = 0; i < schema->packet_count; i++) {
		const struct hg_handler **next = dispatch->by_type[i];

		for (size_t p = 0; p < HG_COUNT(parts); p++)
			if ((*next = handler_of(parts[p], &schema->packets[i])))
				next++;
	}
}

struct hg_shadow *hg_shadow_new(struct hg_shadows *common, const struct hg_schema *schema, void *user)
{
	static const struct hg_per_schema dispatch = { sizeof(struct hg_dispatch), make_dispatch };
	struct hg_shadow *shadow = HG_NEW(struct hg_shadow);

	*shadow = (struct hg_shadow){
		.common = common, .schema = schema, .limits = &common->limits, .user = user
	};
	shadow->dispatch = hg_shadow_resolved(shadow, &dispatch);
	shadow->findings = hg_findings_new();
	for (size_t p = 0; p < HG_COUNT(parts); p++)
		parts[p]->init(shadow);
	return shadow;
}

void hg_shadow_keep_warm(const struct hg_shadow *shadow, struct hg_working_set *set)
{
	hg_working_set_add(set, shadow, sizeof *shadow);
	hg_working_set_add(set, shadow->entities, sizeof *shadow->entities);
	hg_working_set_add(set, &shadow->terrain->coverage, sizeof shadow->terrain->coverage);
	hg_working_set_add(set, shadow->player, sizeof *shadow->player);
}

void hg_shadow_free(struct hg_shadow *shadow)
{
	/* The entities go first, since the systems that hear of its entities' removal may read any other
	 * part. */
	hg_entities_part.fini(shadow);
	for (size_t p = HG_COUNT(parts); p--;)
		if (parts[p] != &hg_entities_part)
			parts[p]->fini(shadow);
	hg_findings_free(shadow->findings);
	free(shadow);
}

void hg_shadow_tick(struct hg_shadow *shadow, int64_t now_us)
{
	shadow->now_us = now_us;
	if (llabs(now_us - shadow->ticked_us) < TICK_US)
		return;
	shadow->ticked_us = now_us;
	for (size_t p = 0; p < HG_COUNT(parts); p++)
		if (parts[p]->tick)
			parts[p]->tick(shadow);
}

void hg_shadow_apply(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	hg_shadow_tick(shadow, packet->time_us);
	shadow->restoring = packet->is_snapshot;
	if (packet->type->role == HG_ROLE_JOIN_WORLD && packet->is_snapshot)
		shadow->saw_join = false;
	for (const struct hg_handler **handler = shadow->dispatch->by_type[packet->type->index]; *handler;
	     handler++)
		if ((*handler)->apply)
			(*handler)->apply(shadow, packet);
	if (packet->type->role == HG_ROLE_JOIN_WORLD && !packet->is_snapshot)
		shadow->saw_join = true;
	shadow->restoring = false;
}

void hg_shadow_withheld(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	hg_shadow_tick(shadow, packet->time_us);
	for (const struct hg_handler **handler = shadow->dispatch->by_type[packet->type->index]; *handler;
	     handler++)
		if ((*handler)->withheld)
			(*handler)->withheld(shadow, packet);
}

void hg_shadow_missed(struct hg_shadow *shadow, const struct hg_packet_type *type)
{
	for (size_t p = 0; p < HG_COUNT(parts); p++)
		if (parts[p]->missed && handler_of(parts[p], type))
			parts[p]->missed(shadow, type);
}

void hg_shadow_snapshot(const struct hg_shadow *shadow, hg_snapshot_fn *emit, void *user)
{
	struct hg_snapshot *snapshot = hg_snapshot_new(shadow, emit, user);

	for (size_t p = 0; p < HG_COUNT(parts); p++)
		if (parts[p]->snapshot)
			parts[p]->snapshot(shadow, snapshot);
	hg_snapshot_finish(snapshot);
}
