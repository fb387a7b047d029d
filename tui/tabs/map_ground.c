/* The map's background: sections, the terrain's top blocks, and the edge of the view. */
#include <math.h>

#include "base/alloc.h"
#include "store/tables.h"
#include "store/terrain/terrain.h"
#include "tui/tabs/map.h"

enum {
	CACHE_COLUMNS = 512,
	CACHE_ROWS = 128,
	DEEPEST_SECTIONS = 16,
	/* Blocks looked up in one frame: for cells that are new, and for those that may have been edited. */
	NEW_LOOKUPS = 600000,
	REFRESH_LOOKUPS = 10000,
	SECTION_SHIFT = 5,
};

/* What is known of one column of sections. */
struct stack {
	int32_t known, lowest, highest;
	int32_t loaded, top, bottom;
	bool is_damaged;
};

struct stacks {
	int64_t left, top, columns, rows;
	struct stack *all;
};

struct hg_map_patch {
	int32_t x, z, loaded; /* a section that comes or goes makes it stale */
	int32_t height;
	uint8_t material; /* its place in materials[] + 1, or 0 if there is only air */
};

/* A block gets the first material whose word is in its name. A material without a sign shows the block's
 * height. */
static const struct material {
	const char *word, *sign;
	unsigned style;
	bool is_fluid;
} materials[] = {
	{ "lava", "~", HG_RED, true },      { "", "~", HG_BLUE, true },
	{ "leaves", "&", HG_GREEN, false }, { "wood", "&", HG_YELLOW, false },
	{ "grass", NULL, HG_GREEN, false }, { "plant", NULL, HG_GREEN, false },
	{ "sand", NULL, HG_YELLOW, false }, { "soil", NULL, HG_YELLOW, false },
	{ "snow", NULL, HG_CYAN, false },   { "_ice", NULL, HG_CYAN, false },
	{ "", NULL, HG_PLAIN, false },
};

struct frame {
	struct hg_map_ground *ground;
	const struct hg_shadow *shadow;
	const struct hg_map_view *view;
	struct stacks stacks;
	int lookups; /* how many look-ups this frame has left */
};

static struct hg_place block_at(const struct hg_map_view *view, int y, int x)
{
	return (struct hg_place){ .x = (int32_t)floor(((double)(view->left + x) + 0.5) * view->blocks),
				  .z = (int32_t)floor(((double)(view->top + y) + 0.5) * view->blocks * 2) };
}

static struct stack *stack_at(const struct stacks *stacks, int64_t x, int64_t z)
{
	x -= stacks->left;
	z -= stacks->top;
	return x >= 0 && x < stacks->columns && z >= 0 && z < stacks->rows
		       ? &stacks->all[z * stacks->columns + x]
		       : NULL;
}

static const struct stack *stack_under(const struct frame *frame, struct hg_place block)
{
	return stack_at(&frame->stacks, block.x >> SECTION_SHIFT, block.z >> SECTION_SHIFT);
}

static void count_section(void *user, struct hg_place section, enum hg_section_state state)
{
	struct stack *stack = stack_at(user, section.x, section.z);

	if (!stack)
		return;
	stack->lowest = stack->known ? HG_MIN(stack->lowest, section.y) : section.y;
	stack->highest = stack->known ? HG_MAX(stack->highest, section.y) : section.y;
	stack->known++;
	stack->is_damaged |= state == HG_SECTION_DAMAGED;
	/* A section is skipped if it is so high or low that its blocks' coordinates would overflow. */
	if (state != HG_SECTION_LOADED || llabs(section.y) >= INT32_MAX >> SECTION_SHIFT)
		return;
	stack->bottom = stack->loaded ? HG_MIN(stack->bottom, section.y) : section.y;
	stack->top = stack->loaded ? HG_MAX(stack->top, section.y) : section.y;
	stack->loaded++;
}

static struct stacks stacks_in(const struct hg_shadow *shadow, const struct hg_map_view *view)
{
	struct hg_place first = block_at(view, 0, 0),
			last = block_at(view, view->area.rows, view->area.columns);
	struct stacks stacks = { .left = first.x >> SECTION_SHIFT, .top = first.z >> SECTION_SHIFT };

	stacks.columns = (last.x >> SECTION_SHIFT) - stacks.left + 1;
	stacks.rows = (last.z >> SECTION_SHIFT) - stacks.top + 1;
	stacks.all = hg_alloc((size_t)(stacks.columns * stacks.rows), sizeof *stacks.all);
	hg_terrain_each(shadow, count_section, &stacks);
	return stacks;
}

static uint8_t material_of(const struct hg_shadow *shadow, struct hg_block_state block)
{
	bool is_fluid = block.fluid;
	const char *name = is_fluid ? hg_tables_name(shadow, HG_TABLE_FLUIDS, block.fluid)
				    : hg_tables_name(shadow, HG_TABLE_BLOCKS, block.id);
	uint8_t i = 0;

	while (materials[i].is_fluid != is_fluid || !strcasestr(name ? name : "", materials[i].word))
		i++;
	return i + 1;
}

static struct hg_map_patch look_down(struct frame *frame, struct hg_place at, const struct stack *stack)
{
	struct hg_map_patch patch = { .x = at.x, .z = at.z, .loaded = stack->loaded };
	int32_t bottom = HG_MAX(stack->bottom, stack->top - DEEPEST_SECTIONS) * HG_SECTION_BLOCKS;
	struct hg_block_state block;

	for (at.y = (stack->top + 1) * HG_SECTION_BLOCKS - 1; at.y >= bottom; at.y--) {
		frame->lookups--;
		if (!hg_terrain_block(frame->shadow, at, &block)) {
			at.y -= HG_SECTION_BLOCKS - 1;
		} else if (block.id || block.fluid) {
			patch.height = at.y;
			patch.material = material_of(frame->shadow, block);
			break;
		}
	}
	return patch;
}

static struct hg_map_patch *patch_at(const struct frame *frame, int y, int x)
{
	return &frame->ground->patches[(uint64_t)(frame->view->top + y) % CACHE_ROWS * CACHE_COLUMNS +
				       (uint64_t)(frame->view->left + x) % CACHE_COLUMNS];
}

/* Looks the stale cells up again, going on from where the previous frame stopped. */
static void refresh(struct frame *frame)
{
	struct hg_map_ground *ground = frame->ground;
	size_t columns = (size_t)frame->view->area.columns, cells = columns * (size_t)frame->view->area.rows;

	frame->lookups = REFRESH_LOOKUPS;
	ground->stale_cells = HG_MIN(ground->stale_cells, cells);
	for (; ground->stale_cells && frame->lookups > 0; ground->stale_cells--) {
		size_t cell = ground->refreshed++ % cells;
		int y = (int)(cell / columns), x = (int)(cell % columns);
		struct hg_place block = block_at(frame->view, y, x);
		const struct stack *stack = stack_under(frame, block);

		if (stack->loaded)
			*patch_at(frame, y, x) = look_down(frame, block, stack);
	}
}

static bool is_in_view(const struct hg_map_view *view, int y, int x)
{
	struct hg_place block = block_at(view, y, x);

	if (!view->eye)
		return false;

	double east = block.x - view->eye[0], south = block.z - view->eye[2];

	return east * east + south * south <= view->radius * view->radius;
}

static const char *height_sign(const struct hg_map_view *view, int32_t height)
{
	double above = view->eye ? height + 1.0 - view->eye[1] : 0;

	return above > 12 ? "#" : above > 2 ? ":" : above < -4 ? "_" : ".";
}

static const char *terrain_sign(struct frame *frame, int y, int x, const struct stack *stack, unsigned *style)
{
	struct hg_place block = block_at(frame->view, y, x);
	struct hg_map_patch *patch = patch_at(frame, y, x);

	if (stack->loaded && (patch->x != block.x || patch->z != block.z || patch->loaded != stack->loaded)) {
		if (frame->lookups <= 0)
			return " ";
		*patch = look_down(frame, block, stack);
	}
	if (!stack->loaded || !patch->material)
		return "'";

	const struct material *material = &materials[patch->material - 1];

	*style = material->style | (material->is_fluid ? 0 : HG_DIM);
	return material->sign ? material->sign : height_sign(frame->view, patch->height);
}

static const char *sign_at(struct frame *frame, int y, int x, unsigned *style)
{
	const struct hg_map_view *view = frame->view;
	const struct stack *stack = stack_under(frame, block_at(view, y, x));
	bool is_inside = is_in_view(view, y, x), is_hatched = (view->left + x + view->top + y) % 4 == 0;

	*style = HG_DIM;
	if (is_inside && !(is_in_view(view, y - 1, x) && is_in_view(view, y + 1, x) &&
			   is_in_view(view, y, x - 1) && is_in_view(view, y, x + 1))) {
		*style = HG_MAGENTA;
		return "o";
	}
	if (is_hatched && stack->is_damaged) {
		*style = HG_RED | HG_BOLD;
		return "!";
	}
	if (is_hatched &&
	    (stack->known ? (int64_t)stack->highest - stack->lowest >= stack->known : is_inside)) {
		*style = HG_RED | HG_DIM;
		return "/";
	}
	return stack->known ? terrain_sign(frame, y, x, stack, style) : " ";
}

/* Cells of one style are drawn together. */
static void draw_row(struct frame *frame, int y, struct hg_buf *run)
{
	unsigned style, run_style = HG_PLAIN;
	int start = 0;

	run->len = 0;
	for (int x = 0; x < frame->view->area.columns; x++) {
		const char *sign = sign_at(frame, y, x, &style);

		if (style != run_style && *sign != ' ') {
			hg_draw(frame->view->area, y, start, run_style, hg_buf_span(run));
			run->len = 0;
			run_style = style;
			start = x;
		}
		hg_buf_add(run, hg_span_of(sign));
	}
	hg_draw(frame->view->area, y, start, run_style, hg_buf_span(run));
}

bool hg_map_ground_draw(struct hg_map_ground *ground, const struct hg_shadow *shadow,
			const struct hg_map_view *view)
{
	if (view->area.rows <= 0 || view->area.columns <= 0)
		return true;

	struct frame frame = {
		.ground = ground, .shadow = shadow, .view = view, .stacks = stacks_in(shadow, view)
	};
	struct hg_buf run = { 0 };

	if (!ground->patches)
		ground->patches = hg_alloc((size_t)CACHE_COLUMNS * CACHE_ROWS, sizeof *ground->patches);
	refresh(&frame);
	frame.lookups = NEW_LOOKUPS;
	for (int y = 0; y < view->area.rows; y++)
		draw_row(&frame, y, &run);
	hg_buf_fini(&run);
	free(frame.stacks.all);
	/* A view that is larger than the cache is never all known. */
	return !ground->stale_cells &&
	       (frame.lookups > 0 || view->area.rows > CACHE_ROWS || view->area.columns > CACHE_COLUMNS);
}

void hg_map_ground_invalidate(struct hg_map_ground *ground)
{
	ground->stale_cells = SIZE_MAX;
}

void hg_map_ground_fini(struct hg_map_ground *ground)
{
	free(ground->patches);
	*ground = (struct hg_map_ground){ 0 };
}

int hg_map_legend_entry(struct hg_area area, int x, unsigned style, const char *sign, const char *meaning)
{
	if (x + hg_text_cells(hg_span_of(sign)) + 1 + (int)strlen(meaning) > area.columns)
		return area.columns;
	return hg_drawf(area, 0, hg_draw(area, 0, x, style, hg_span_of(sign)), HG_DIM, " %s  ", meaning);
}

void hg_map_ground_legend(struct hg_area area)
{
	int x = hg_map_legend_entry(area, 0, HG_GREEN, "_.:#", "low to high");

	x = hg_map_legend_entry(area, x, HG_BLUE, "~", "fluid");
	x = hg_map_legend_entry(area, x, HG_GREEN, "&", "wood");
	x = hg_map_legend_entry(area, x, HG_PLAIN, "'", "only air");
	x = hg_map_legend_entry(area, x, HG_RED, "/", "section missing");
	hg_map_legend_entry(area, x, HG_RED | HG_BOLD, "!", "damaged");
}
