#include "store/content.h"

#include <assert.h>

#include "base/alloc.h"
#include "base/blob.h"
#include "base/table.h"
#include "store/shadow.h"

struct shelf {
	const void *kind;
	struct hg_table table;
};

struct hg_contents {
	size_t bytes, max_bytes;
	struct shelf *shelves; /* kinds are ours, and few */
	size_t shelf_count;
};

struct hg_contents *hg_contents_new(size_t max_bytes)
{
	struct hg_contents *contents = HG_NEW(struct hg_contents);

	contents->max_bytes = max_bytes;
	return contents;
}

void hg_contents_limit(struct hg_contents *contents, size_t max_bytes)
{
	contents->max_bytes = max_bytes;
}

void hg_contents_free(struct hg_contents *contents)
{
	assert(!contents->bytes);
	for (size_t i = 0; i < contents->shelf_count; i++)
		hg_table_fini(&contents->shelves[i].table);
	free(contents->shelves);
	free(contents);
}

size_t hg_contents_bytes(const struct hg_contents *contents)
{
	return contents->bytes;
}

static struct hg_table *table_of(struct hg_contents *contents, const void *kind)
{
	for (size_t i = 0; i < contents->shelf_count; i++)
		if (contents->shelves[i].kind == kind)
			return &contents->shelves[i].table;
	HG_APPEND(contents->shelves, contents->shelf_count, (struct shelf){ .kind = kind });
	return &contents->shelves[contents->shelf_count - 1].table;
}

/* The blob has the content's bytes, and takes the place of its present copy. */
static void use_blob(struct hg_table *table, struct hg_content *content, struct hg_blob *blob)
{
	struct hg_blob *old = content->blob;

	content->blob = hg_blob_retain(blob);
	content->bytes = hg_blob_span(blob);
	hg_table_put_hashed(table, content->bytes, content->hash, content);
	hg_blob_release(old);
}

static struct hg_content *hold(struct hg_contents *contents, const void *kind, struct hg_span bytes,
			       struct hg_shareable *shareable)
{
	struct hg_table *table = table_of(contents, kind);
	struct hg_blob *blob = shareable ? shareable->blob : NULL;
	uint64_t hash = shareable ? shareable->hash : hg_hash(bytes);
	/* The table need not compare a key that lies in the content's own blob. */
	struct hg_content *content = hg_table_get_hashed(table, blob ? hg_blob_span(blob) : bytes, hash);
	size_t charge = sizeof *content + bytes.len + (shareable ? sizeof *blob : 0);

	if (!content) {
		if (contents->bytes + charge > contents->max_bytes)
			return NULL;
		content = hg_resize(NULL, 1, shareable ? sizeof *content : charge);
		*content = (struct hg_content){ hg_span(content + 1, bytes.len), .kind = kind, .hash = hash,
						.charge = charge };
		if (shareable) {
			use_blob(table, content, hg_shareable_blob(shareable));
		} else {
			if (bytes.len)
				memcpy(content + 1, bytes.p, bytes.len);
			hg_table_put_hashed(table, content->bytes, hash, content);
		}
		contents->bytes += charge;
	} else if (blob && content->blob && content->blob != blob) {
		use_blob(table, content, blob);
	}
	content->holders++;
	return content;
}

struct hg_content *hg_content_hold(struct hg_contents *contents, const void *kind, struct hg_span bytes)
{
	return hold(contents, kind, bytes, NULL);
}

struct hg_content *hg_content_hold_deflated(struct hg_contents *contents,
					    const struct hg_observed_packet *packet)
{
	return hold(contents, packet->type, packet->deflated, packet->shareable);
}

void hg_content_retain(struct hg_content *content)
{
	if (content)
		content->holders++;
}

void hg_content_release(struct hg_contents *contents, struct hg_content *content)
{
	if (!content || --content->holders)
		return;
	hg_table_remove_hashed(table_of(contents, content->kind), content->bytes, content->hash);
	contents->bytes -= content->charge;
	if (content->free_derived)
		content->free_derived(content->derived);
	hg_blob_release(content->blob);
	free(content);
}

void hg_content_derive(struct hg_contents *contents, struct hg_content *content, void *derived, size_t bytes,
		       void (*free_derived)(void *derived))
{
	content->derived = derived;
	content->free_derived = free_derived;
	content->charge += bytes;
	contents->bytes += bytes;
}
