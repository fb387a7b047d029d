#include "cli/version.h"

#include <archive.h>
#include <curl/curl.h>
#include <curses.h>
#include <gnutls/gnutls.h>
#include <jansson.h>
#include <lua.h>
#include <lzma.h>
#include <microhttpd.h>
#include <ngtcp2/ngtcp2.h>
#include <openssl/crypto.h>
#include <pcap/pcap.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>
#include <utf8proc.h>
#include <uv.h>
#include <xxhash.h>
#include <zlib.h>
#include <zstd.h>

#include "base/version.h"
#include "cli/command.h"
#include "decoders/schema/catalog.h"

/* Some libraries put their name before the number, and a date after it. */
static void print_library(const char *name, const char *text)
{
	const char *number = text + strcspn(text, "0123456789");

	printf("  %-14s %.*s\n", name, (int)strcspn(number, " "), number);
}

static void print_libraries(void)
{
	unsigned hash = XXH_versionNumber();
	char pcre2[64], xxhash[32];

	pcre2_config(PCRE2_CONFIG_VERSION, pcre2);
	snprintf(xxhash, sizeof xxhash, "%u.%u.%u", hash / 10000, hash / 100 % 100, hash % 100);
	print_library("ngtcp2", ngtcp2_version(0)->version_str);
	print_library("GnuTLS", gnutls_check_version(NULL));
	print_library("OpenSSL", OpenSSL_version(OPENSSL_VERSION));
	print_library("libuv", uv_version_string());
	print_library("zstd", ZSTD_versionString());
	print_library("zlib", zlibVersion());
	print_library("liblzma", lzma_version_string());
	print_library("libarchive", archive_version_string() + strlen("libarchive "));
	print_library("xxHash", xxhash);
	print_library("libcurl", curl_version_info(CURLVERSION_NOW)->version);
	print_library("libmicrohttpd", MHD_get_version());
	print_library("libpcap", pcap_lib_version());
	print_library("Jansson", jansson_version_str());
	print_library("PCRE2", pcre2);
	print_library("utf8proc", utf8proc_version());
	print_library("Lua", lua_ident);
	print_library("ncurses", curses_version());
}

int hg_print_version(void)
{
	struct hg_error err;
	struct hg_catalog *catalog = hg_catalog_new(NULL, &err);

	puts("hygate " HG_VERSION);
	if (!catalog)
		return hg_failure(&err);
	puts("\nBundled game builds:");
	for (size_t i = 0; i < catalog->count; i++)
		printf("  %-14d %s\n", catalog->schemas[i]->build, catalog->schemas[i]->game);
	hg_catalog_free(catalog);
	puts("\nLibraries:");
	print_libraries();
	return HG_EXIT_OK;
}
