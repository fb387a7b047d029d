#include "base/blob.h"

#include "base/alloc.h"

struct hg_blob *hg_blob_new(struct hg_span bytes)
{
	struct hg_blob *blob = hg_resize(NULL, 1, sizeof *blob + bytes.len);

	*blob = (struct hg_blob){ .holders = 1, .len = bytes.len };
	if (bytes.len)
		memcpy(blob->bytes, bytes.p, bytes.len);
	return blob;
}

struct hg_blob *hg_blob_retain(struct hg_blob *blob)
{
	blob->holders++;
	return blob;
}

void hg_blob_release(struct hg_blob *blob)
{
	if (blob && !--blob->holders)
		free(blob);
}

struct hg_blob *hg_shareable_blob(struct hg_shareable *shareable)
{
	if (!shareable->blob)
		shareable->blob = hg_blob_new(shareable->bytes);
	return shareable->blob;
}
