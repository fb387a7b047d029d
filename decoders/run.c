#include "decoders/run.h"

static bool are_adjacent_floats(const struct hg_field *const fields[3])
{
	for (uint32_t i = 0; i < 3; i++)
		if (!fields[i] || fields[i]->null_bit >= 0 || fields[i]->type->kind != HG_FLOAT ||
		    fields[i]->type->size != fields[0]->type->size ||
		    fields[i]->offset != fields[0]->offset + (int32_t)(i * fields[0]->type->size))
			return false;
	return true;
}

void hg_number_run_init(struct hg_number_run *run, const struct hg_type *type, const char *const names[3])
{
	*run = (struct hg_number_run){ .owner = type };
	for (size_t i = 0; i < 3; i++)
		run->fields[i] = hg_type_field(type, names[i]);
	if (are_adjacent_floats(run->fields)) {
		run->offset = run->fields[0]->offset;
		run->float_bytes = run->fields[0]->type->size;
	}
}

void hg_number_run_read_each(const struct hg_number_run *run, struct hg_view view, double out[3])
{
	for (size_t i = 0; i < 3; i++)
		out[i] = hg_view_float(hg_view_field(view, run->fields[i]));
}

static bool are_adjacent_bits(const struct hg_field *const *fields, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (fields[i]->null_bit >= 0 || fields[i]->type->mask != 1 << i % 8 ||
		    fields[i]->offset != fields[0]->offset + (int32_t)(i / 8))
			return false;
	return true;
}

void hg_flag_run_init(struct hg_flag_run *run, const struct hg_type *type)
{
	*run = (struct hg_flag_run){ 0 };
	for (size_t i = 0; type && i < type->field_count && run->count < HG_MAX_RUN_FLAGS; i++)
		if (type->fields[i].type->kind == HG_BOOL)
			run->fields[run->count++] = &type->fields[i];
	if (run->count && are_adjacent_bits(run->fields, run->count)) {
		run->owner = type;
		run->offset = run->fields[0]->offset;
	}
}

static bool read_flag(struct hg_view view, const struct hg_field *field)
{
	if (field->null_bit >= 0 || field->owner != view.type || !view.p)
		return hg_view_bool(hg_view_field(view, field));
	return view.p[field->offset] & field->type->mask;
}

uint64_t hg_flag_run_read(const struct hg_flag_run *run, struct hg_view view)
{
	uint64_t flags = 0;

	if (view.p && view.type == run->owner) {
		for (size_t i = 0; i < hg_bitmap_bytes(run->count); i++)
			flags |= (uint64_t)view.p[run->offset + i] << 8 * i;
		return flags & UINT64_MAX >> (HG_MAX_RUN_FLAGS - run->count);
	}
	for (size_t i = 0; i < run->count; i++)
		flags |= (uint64_t)read_flag(view, run->fields[i]) << i;
	return flags;
}
