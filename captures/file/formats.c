#include "captures/file/formats.h"

#define HAS(bytes, at, literal) has(bytes, at, hg_span(literal, sizeof(literal) - 1))

static bool has(struct hg_span bytes, size_t at, struct hg_span mark)
{
	return bytes.len >= at + mark.len && !memcmp(bytes.p + at, mark.p, mark.len);
}

enum hg_capture_format hg_format_of(struct hg_span start)
{
	if (HAS(start, 0, "\n\r\r\n") &&
	    (HAS(start, 8, "\x1a\x2b\x3c\x4d") || HAS(start, 8, "\x4d\x3c\x2b\x1a")))
		return HG_FORMAT_PCAPNG;
	/* The magic number is for microseconds or nanoseconds, in either byte order. Version 2.4 follows. */
	if (HAS(start, 0, "\xa1\xb2\xc3\xd4\0\2\0\4") || HAS(start, 0, "\xa1\xb2\x3c\x4d\0\2\0\4") ||
	    HAS(start, 0, "\xd4\xc3\xb2\xa1\2\0\4\0") || HAS(start, 0, "\x4d\x3c\xb2\xa1\2\0\4\0"))
		return HG_FORMAT_PCAP;
	return HG_FORMAT_NONE;
}

const char *hg_format_advice(struct hg_span start)
{
	if (HAS(start, 0, "PK\3\4"))
		return "it is a zip archive; unpack it with `unzip`, and give the capture in it";
	if (HAS(start, 257, "ustar"))
		return "it is a tar archive; unpack it with `tar -xf`, and give the capture in it";
	if (HAS(start, 0, "7z\xbc\xaf") || HAS(start, 0, "Rar!"))
		return "it is a 7z or RAR archive; unpack it, and give the capture in it";
	if (HAS(start, 0, "\x89LZO"))
		return "it is compressed with lzop; pipe it in with `lzop -dc FILE | hygate read -`";
	if (HAS(start, 0, "snoop\0") || HAS(start, 0, "GMBU"))
		return "it is a capture of snoop or Network Monitor; convert it with `editcap FILE "
		       "OUT.pcapng`";
	if (HAS(start, 0, "\xff\xfe"))
		return "it is UTF-16 text, which is what PowerShell's > makes of a capture; "
		       "capture again with `-w FILE`";
	if (hg_span_contains(start, hg_span_of("_TRAFFIC_SECRET")))
		return "it is a key log, not a capture; give it with --keylog, beside the capture";
	return NULL;
}
