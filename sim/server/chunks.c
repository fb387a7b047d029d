#include "sim/server/chunks.h"

#include <math.h>

#include "base/alloc.h"
#include "decoders/stream.h"
#include "sim/terrain.h"

enum { HALF = HG_SIM_WORLD_SIDE / 2, COLUMNS_PER_TICK = 4, BUILDING_SITES = 8 };

struct column {
	struct hg_buf *frames;                    /* by schema_index; NULL until one is asked for */
	struct hg_sim_edit sites[BUILDING_SITES]; /* a site whose block is air is free */
};

struct hg_sim_chunks {
	const struct hg_sim_options *options;
	struct column columns[HG_SIM_WORLD_SIDE][HG_SIM_WORLD_SIDE];
	uint8_t cells[HG_SECTION_CELLS];
	struct hg_buf data;
};

struct hg_sim_chunks *hg_sim_chunks_new(const struct hg_sim_options *options)
{
	struct hg_sim_chunks *chunks = HG_NEW(struct hg_sim_chunks);

	chunks->options = options;
	return chunks;
}

static void forget_frames(const struct hg_sim_chunks *chunks, struct column *column)
{
	for (size_t i = 0; column->frames && i < chunks->options->catalog->count; i++)
		hg_buf_fini(&column->frames[i]);
	free(column->frames);
	column->frames = NULL;
}

void hg_sim_chunks_free(struct hg_sim_chunks *chunks)
{
	for (int x = 0; x < HG_SIM_WORLD_SIDE; x++)
		for (int z = 0; z < HG_SIM_WORLD_SIDE; z++)
			forget_frames(chunks, &chunks->columns[x][z]);
	hg_buf_fini(&chunks->data);
	free(chunks);
}

/* A player may claim to be anywhere, so this stops well outside the terrain. */
static int column_of(double coordinate)
{
	return (int)fmax(-1e6, fmin(floor(coordinate / HG_SECTION_SIDE), 1e6));
}

static bool inside(int x, int z)
{
	return x >= -HALF && x < HALF && z >= -HALF && z < HALF;
}

static struct hg_value *begin_at(struct hg_endpoint *endpoint, const char *name, int x, int y, int z)
{
	struct hg_value *packet = hg_endpoint_begin(endpoint, name);

	hg_put_int(packet, "x", x);
	hg_put_int(packet, "y", y);
	hg_put_int(packet, "z", z);
	return packet;
}

static bool build_sites(struct hg_sim_chunks *chunks, const struct column *column, int section_y)
{
	bool any = false;

	for (const struct hg_sim_edit *site = column->sites; site < column->sites + BUILDING_SITES; site++) {
		if (site->block && site->y / HG_SECTION_SIDE == section_y) {
			chunks->cells[hg_section_cell(site->x, site->y, site->z)] = site->block;
			any = true;
		}
	}
	return any;
}

static void put_cells(struct hg_sim_chunks *chunks, struct hg_value *packet,
		      void (*write)(struct hg_buf *out, const uint8_t *cells))
{
	chunks->data.len = 0;
	write(&chunks->data, chunks->cells);
	hg_put_bytes(packet, "data", hg_buf_span(&chunks->data));
}

static void write_ground(struct hg_sim_chunks *chunks, struct hg_endpoint *endpoint, int x, int z,
			 struct hg_buf *out)
{
	struct hg_relief relief;

	hg_relief_init(&relief, chunks->options->seed, x, z);
	for (int y = 0; y < HG_TERRAIN_SECTIONS; y++) {
		struct hg_value *packet = begin_at(endpoint, "SetChunk", x, y, z);
		bool solid = hg_relief_blocks(&relief, y, chunks->cells);

		if (build_sites(chunks, &chunks->columns[x + HALF][z + HALF], y) || solid)
			put_cells(chunks, packet, hg_section_write_blocks);
		hg_builder_append(endpoint->builder, out);
		packet = begin_at(endpoint, "SetFluids", x, y, z);
		if (hg_relief_fluids(&relief, y, chunks->cells))
			put_cells(chunks, packet, hg_section_write_fluids);
		hg_builder_append(endpoint->builder, out);
	}
}

static void write_sky(struct hg_endpoint *endpoint, int x, int z, struct hg_buf *out)
{
	struct hg_value *absent = begin_at(endpoint, "SetAbsentChunks", x, 0, z);

	for (int y = HG_TERRAIN_SECTIONS; y < HG_COLUMN_SECTIONS; y++) {
		if (absent) {
			hg_value_set_int(hg_put_element(absent, "ys"), y);
		} else {
			begin_at(endpoint, "SetChunk", x, y, z);
			hg_builder_append(endpoint->builder, out);
		}
	}
	if (absent)
		hg_builder_append(endpoint->builder, out);
}

static void send_column(struct hg_sim_chunks *chunks, struct hg_endpoint *endpoint, size_t schema_index,
			int x, int z)
{
	struct column *column = &chunks->columns[x + HALF][z + HALF];

	if (!column->frames)
		column->frames = hg_alloc(chunks->options->catalog->count, sizeof *column->frames);

	struct hg_buf *frames = &column->frames[schema_index];

	if (!frames->len) {
		write_ground(chunks, endpoint, x, z, frames);
		write_sky(endpoint, x, z, frames);
	}
	hg_endpoint_write(endpoint, HG_STREAM_CHUNKS, hg_buf_span(frames));
}

static void send_unload(struct hg_endpoint *endpoint, int x, int z)
{
	struct hg_value *packet = hg_endpoint_begin(endpoint, "UnloadChunks");

	if (packet) {
		hg_value_set_int(hg_put_element(packet, "columns"), x);
		hg_value_set_int(hg_put_element(packet, "columns"), z);
	} else {
		packet = hg_endpoint_begin(endpoint, "UnloadChunk");
		hg_put_int(packet, "chunkX", x);
		hg_put_int(packet, "chunkZ", z);
	}
	hg_endpoint_send(endpoint);
}

static int rings_away(const struct hg_sim_loaded_chunks *loaded, int x, int z)
{
	return HG_MAX(abs(x - loaded->x), abs(z - loaded->z));
}

/* One ring more is kept, so that pacing along a border does not reload a row each time. */
static void unload_far(struct hg_sim_loaded_chunks *loaded, struct hg_endpoint *endpoint)
{
	for (int x = -HALF; x < HALF; x++) {
		for (int z = -HALF; z < HALF; z++) {
			if (loaded->loaded[x + HALF][z + HALF] &&
			    rings_away(loaded, x, z) > loaded->radius + 1) {
				loaded->loaded[x + HALF][z + HALF] = false;
				send_unload(endpoint, x, z);
			}
		}
	}
}

static bool nearest_missing(const struct hg_sim_loaded_chunks *loaded, int *found_x, int *found_z)
{
	int best = loaded->radius + 1;

	for (int x = loaded->x - loaded->radius; x <= loaded->x + loaded->radius; x++) {
		for (int z = loaded->z - loaded->radius; z <= loaded->z + loaded->radius; z++) {
			if (inside(x, z) && !loaded->loaded[x + HALF][z + HALF] &&
			    !loaded->withheld[x + HALF][z + HALF] && rings_away(loaded, x, z) < best) {
				best = rings_away(loaded, x, z);
				*found_x = x;
				*found_z = z;
			}
		}
	}
	return best <= loaded->radius;
}

void hg_sim_chunks_stream(struct hg_sim_chunks *chunks, struct hg_sim_loaded_chunks *loaded,
			  struct hg_point at, int radius, struct hg_endpoint *endpoint, size_t schema_index)
{
	int x = column_of(at.x), z = column_of(at.z);

	if (x != loaded->x || z != loaded->z || radius != loaded->radius) {
		loaded->x = x;
		loaded->z = z;
		loaded->radius = radius;
		loaded->complete = false;
		unload_far(loaded, endpoint);
	}
	for (int sent = 0; sent < COLUMNS_PER_TICK && !loaded->complete; sent++) {
		if (hg_endpoint_queued(endpoint, HG_STREAM_CHUNKS) >= HG_LINK_LOW_BYTES)
			return;
		loaded->complete = !nearest_missing(loaded, &x, &z);
		if (loaded->complete)
			return;
		loaded->loaded[x + HALF][z + HALF] = true;
		send_column(chunks, endpoint, schema_index, x, z);
	}
}

void hg_sim_chunks_send_map(const struct hg_sim_chunks *chunks, struct hg_endpoint *endpoint,
			    struct hg_point at)
{
	static const int32_t colours[] = { 0x4c9a3cff, 0x2f6fd0ff }; /* of land and of water */
	struct hg_value *tile = hg_put_element(hg_endpoint_begin(endpoint, "UpdateWorldMap"), "chunks");
	struct hg_value *image = hg_value_get(tile, "image"), *pixels = hg_value_get(image, "data");
	struct hg_relief relief;
	uint8_t wet[sizeof relief.heights];

	hg_relief_init(&relief, chunks->options->seed, column_of(at.x), column_of(at.z));
	hg_put_int(tile, "chunkX", column_of(at.x));
	hg_put_int(tile, "chunkZ", column_of(at.z));
	hg_put_int(image, "width", HG_SECTION_SIDE);
	hg_put_int(image, "height", HG_SECTION_SIDE);
	/* A build has either plain pixels or a palette. */
	for (size_t i = 0; i < sizeof wet; i++) {
		wet[i] = relief.heights[i] < HG_TERRAIN_SEA_Y;
		hg_value_set_int(hg_value_add(pixels, NULL), colours[wet[i]]);
	}
	for (size_t i = 0; i < HG_COUNT(colours); i++)
		hg_value_set_int(hg_put_element(image, "palette"), colours[i]);
	hg_put_int(image, "bitsPerIndex", 8);
	hg_put_bytes(image, "packedIndices", hg_span(wet, sizeof wet));
	hg_endpoint_send(endpoint);
}

bool hg_sim_chunks_edit(struct hg_sim_chunks *chunks, struct hg_point at, struct hg_rng *rng,
			struct hg_sim_edit *edit)
{
	enum { STRIP = HG_SECTION_SIDE / BUILDING_SITES };
	int x = column_of(at.x), z = column_of(at.z), strip = (int)hg_rng_below(rng, BUILDING_SITES);

	if (!inside(x, z))
		return false;

	struct column *column = &chunks->columns[x + HALF][z + HALF];
	struct hg_sim_edit *site = &column->sites[strip];

	if (site->block) {
		site->block = HG_SIM_AIR;
	} else {
		/* Each site has a strip of its own, so no two share a cell. */
		site->x = x * HG_SECTION_SIDE + strip * STRIP + (int)hg_rng_below(rng, STRIP);
		site->z = z * HG_SECTION_SIDE + (int)hg_rng_below(rng, HG_SECTION_SIDE);
		site->y = hg_terrain_height(chunks->options->seed, site->x, site->z) + 1;
		site->block = HG_SIM_PLANKS;
	}
	forget_frames(chunks, column);
	*edit = *site;
	return true;
}

void hg_sim_chunks_send_edit(struct hg_endpoint *endpoint, const struct hg_sim_edit *edit)
{
	hg_put_int(begin_at(endpoint, "ServerSetBlock", edit->x, edit->y, edit->z), "blockId", edit->block);
	hg_endpoint_send(endpoint);
}

void hg_sim_chunks_tell(const struct hg_sim_loaded_chunks *loaded, struct hg_endpoint *endpoint,
			const struct hg_sim_edit *edit)
{
	if (loaded->loaded[column_of(edit->x) + HALF][column_of(edit->z) + HALF])
		hg_sim_chunks_send_edit(endpoint, edit);
}

void hg_sim_chunks_withhold(struct hg_sim_loaded_chunks *loaded, struct hg_endpoint *endpoint,
			    struct hg_point at)
{
	int x = column_of(at.x), z = column_of(at.z);

	if (!inside(x, z))
		return;
	loaded->withheld[x + HALF][z + HALF] = true;
	loaded->loaded[x + HALF][z + HALF] = false;
	send_unload(endpoint, x, z);
}

void hg_sim_chunks_send_damaged(struct hg_sim_chunks *chunks, struct hg_endpoint *endpoint,
				struct hg_point at)
{
	struct hg_value *packet = begin_at(endpoint, "SetChunk", column_of(at.x), 0, column_of(at.z));

	memset(chunks->cells, HG_SIM_STONE, sizeof chunks->cells);
	put_cells(chunks, packet, hg_section_write_blocks);
	hg_put_bytes(packet, "data", hg_span(hg_buf_span(&chunks->data).p, chunks->data.len / 2));
	hg_endpoint_send(endpoint);
}
