/* The pieces of the wire format that checking, reading and writing share. Only decoders/ calls them.
 * Nothing here checks a bound. */
#pragma once

#include "decoders/schema/schema.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied to and from the wire");

enum { HG_MAX_VARINT_BYTES = 5, HG_OFFSET_BYTES = sizeof(int32_t) };

static inline int32_t hg_load_i32(const uint8_t *p)
{
	int32_t n;

	memcpy(&n, p, sizeof n);
	return n;
}

static inline void hg_store_i32(uint8_t *p, int32_t n)
{
	memcpy(p, &n, sizeof n);
}

/* An integer, which is signed, or an enum's number, which below four bytes is not. */
static inline int64_t hg_load_int(const struct hg_type *type, const uint8_t *p)
{
	int64_t n;

	switch (type->size) {
	case 1:
		return type->kind == HG_ENUM ? p[0] : (int8_t)p[0];
	case 2:
		n = p[0] | p[1] << 8;
		return type->kind == HG_ENUM ? n : (int16_t)n;
	case 4:
		return hg_load_i32(p);
	default:
		memcpy(&n, p, sizeof n);
		return n;
	}
}

static inline bool hg_bit(const uint8_t *bits, size_t n)
{
	return bits[n / 8] >> n % 8 & 1;
}

static inline void hg_set_bit(uint8_t *bits, size_t n)
{
	bits[n / 8] |= 1 << n % 8;
}

static inline size_t hg_bitmap_bytes(size_t count)
{
	return (count + 7) / 8;
}

/* Both return what follows the varint. */
static inline const uint8_t *hg_load_varint(const uint8_t *p, uint32_t *n)
{
	*n = *p & 0x7f;
	for (unsigned shift = 7; *p++ & 0x80; shift += 7)
		*n |= (uint32_t)(*p & 0x7f) << shift;
	return p;
}

static inline uint8_t *hg_store_varint(uint8_t *p, uint32_t n)
{
	for (; n >= 0x80; n >>= 7)
		*p++ = n | 0x80;
	*p++ = n;
	return p;
}

/* p is the start of the field's struct. */
static inline bool hg_field_present(const struct hg_field *field, const uint8_t *p)
{
	return field->null_bit < 0 || hg_bit(p, field->null_bit);
}

/* Where a field that is present starts. */
static inline const uint8_t *hg_field_start(const struct hg_field *field, const uint8_t *p)
{
	if (field->type->fixed)
		return p + field->offset;
	return p + field->owner->size + (field->offset < 0 ? 0 : hg_load_i32(p + field->offset));
}

/* The choice of an enum or union. Nearly all are numbered from 0 without a gap. */
static inline const struct hg_choice *hg_choice_at(const struct hg_type *type, int64_t number)
{
	if ((uint64_t)number < type->choice_count && type->choices[number].number == number)
		return &type->choices[number];
	return hg_type_choice_numbered(type, number);
}

/* How many bytes at the start are ASCII: text.len if all are. */
static inline size_t hg_ascii_bytes(struct hg_span text)
{
	size_t at = 0;

	for (uint64_t word; text.len - at >= sizeof word; at += sizeof word) {
		memcpy(&word, text.p + at, sizeof word);
		if (word & 0x8080808080808080)
			break;
	}
	while (at < text.len && text.p[at] < 0x80)
		at++;
	return at;
}
