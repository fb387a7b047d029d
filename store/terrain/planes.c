#include "store/terrain/planes.h"

#include "base/alloc.h"

/* A pair with edits has one holder. */
struct pair {
	struct hg_plane of[HG_PLANES];
	uint32_t holders, next_free;
};

struct hg_plane_pool {
	struct hg_contents *contents;
	struct pair *pairs;
	uint32_t count, first_free;
};

static void *make_pool(void)
{
	struct hg_plane_pool *pool = HG_NEW(struct hg_plane_pool);

	HG_APPEND(pool->pairs, pool->count, (struct pair){ 0 });
	return pool;
}

static void free_pool(void *pool)
{
	free(((struct hg_plane_pool *)pool)->pairs);
	free(pool);
}

struct hg_plane_pool *hg_plane_pool_of(struct hg_shadows *shadows)
{
	static const struct hg_per_thread key = { make_pool, free_pool };
	struct hg_plane_pool *pool = hg_shadows_state(shadows, &key);

	pool->contents = hg_shadows_contents(shadows);
	return pool;
}

const struct hg_plane *hg_planes_get(const struct hg_plane_pool *pool, uint32_t pair)
{
	return pool->pairs[pair].of;
}

static void clear_plane(struct hg_plane_pool *pool, struct hg_plane *plane)
{
	free(plane->overlay);
	hg_content_release(pool->contents, plane->content);
	hg_content_release(pool->contents, plane->patch);
	*plane = (struct hg_plane){ 0 };
}

void hg_planes_release(struct hg_plane_pool *pool, uint32_t *pair)
{
	struct pair *old = &pool->pairs[*pair];

	if (*pair && !--old->holders) {
		clear_plane(pool, &old->of[HG_BLOCKS]);
		clear_plane(pool, &old->of[HG_FLUIDS]);
		old->next_free = pool->first_free;
		pool->first_free = *pair;
	}
	*pair = 0;
}

struct hg_plane *hg_planes_own(struct hg_plane_pool *pool, uint32_t *pair)
{
	if (pool->pairs[*pair].holders == 1)
		return pool->pairs[*pair].of;

	struct pair copy = pool->pairs[*pair];

	copy.holders = 1;
	for (size_t kind = 0; kind < HG_PLANES; kind++)
		hg_content_retain(copy.of[kind].content);
	hg_planes_release(pool, pair);
	if (pool->first_free) {
		*pair = pool->first_free;
		pool->first_free = pool->pairs[*pair].next_free;
		pool->pairs[*pair] = copy;
	} else {
		*pair = pool->count;
		HG_APPEND(pool->pairs, pool->count, copy);
	}
	return pool->pairs[*pair].of;
}

static bool is_just(const struct hg_plane *plane, const struct hg_content *content)
{
	return plane->content == content && !plane->patch && !plane->overlay;
}

void hg_planes_set(struct hg_plane_pool *pool, uint32_t *pair, enum hg_plane_kind kind,
		   struct hg_content *content)
{
	enum hg_plane_kind other = kind == HG_BLOCKS ? HG_FLUIDS : HG_BLOCKS;
	const struct hg_plane *kept = &pool->pairs[*pair].of[other];
	/* The pair that the content was last put into may have changed since, or been freed. */
	uint32_t last = content ? *hg_section_data_last_pair(content) : 0;
	struct pair *match = &pool->pairs[last];

	if (is_just(&match->of[kind], content) && is_just(&match->of[other], kept->content) &&
	    is_just(kept, kept->content)) {
		match->holders += last != 0;
		hg_planes_release(pool, pair);
		hg_content_release(pool->contents, content);
		*pair = last;
		return;
	}

	struct hg_plane *plane = &hg_planes_own(pool, pair)[kind];

	clear_plane(pool, plane);
	plane->content = content;
	if (content)
		*hg_section_data_last_pair(content) = *pair;
}
