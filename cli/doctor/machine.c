/* What the gateway needs of its machine: ports, UDP buffers, descriptors and room on the disk. */
#include <errno.h>
#include <libgen.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/doctor/doctor.h"
#include "gateway/services/control/protocol.h"
#include "gateway/services/control/socket.h"
#include "net/net.h"
#include "net/quic/udp.h"

enum { MIN_DESCRIPTORS = 4096, MIN_FREE_MIB = 1024 };

/* Whether the gateway at the configuration's control socket has this port. */
static bool gateway_listens_on(const struct hg_config *config, const struct hg_url *url)
{
	struct hg_error err;
	struct hg_url bound;
	char *path = hg_control_path(config);
	json_t *request = hg_request_compose((const char *const[]){ "status" }, 1, &err);
	json_t *answer = path ? hg_control_ask(path, request, &err) : NULL;
	json_t *urls = json_object_get(json_array_get(json_object_get(answer, "rows"), 0), "listen");
	bool found = false;

	for (size_t i = 0; !found && i < json_array_size(urls); i++) {
		const char *text = json_string_value(json_array_get(urls, i));

		found = text && hg_url_parse(text, &bound, &err) && bound.scheme == url->scheme &&
			bound.port == url->port;
	}
	json_decref(answer);
	json_decref(request);
	free(path);
	return found;
}

static void check_port(struct hg_doctor *doctor, const struct hg_url *url)
{
	char text[HG_URL_TEXT_BYTES];
	struct hg_error err;

	hg_url_format(url, text);
	if (gateway_listens_on(doctor->config, url)) {
		hg_doctor_report(doctor, "port", true, "the running gateway listens on %s", text);
		return;
	}

	struct hg_listener *listener = hg_listener_new(url, 1, &err);

	if (!listener) {
		hg_doctor_report(
			doctor, "port", false,
			"%s; stop what has the port (`ss -lnptu` names it), or change gateway.listen",
			err.text);
		return;
	}
	hg_listener_free(listener);
	hg_doctor_report(doctor, "port", true, "%s is free", text);
}

/* A URL that does not parse is a failure of the configuration's check. */
void hg_doctor_check_ports(struct hg_doctor *doctor)
{
	struct hg_error err;
	struct hg_url url;

	for (size_t i = 0; i < doctor->config->listen.count; i++)
		if (hg_url_parse(doctor->config->listen.items[i], &url, &err))
			check_port(doctor, &url);
}

static void check_buffers(struct hg_doctor *doctor)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0) {
		hg_doctor_report(doctor, "buffers", false, "cannot make a UDP socket: %s; allow this user to",
				 strerror(errno));
		return;
	}

	int granted = hg_udp_grow_buffers(fd);

	close(fd);
	if (granted >= HG_UDP_BUFFER_BYTES)
		hg_doctor_report(doctor, "buffers", true, "the kernel grants UDP buffers of %d MiB",
				 HG_UDP_BUFFER_BYTES >> 20);
	else
		hg_doctor_report(
			doctor, "buffers", false,
			"the kernel grants UDP buffers of only %d KiB, so bursts may be lost; run `sysctl -w "
			"net.core.rmem_max=%d net.core.wmem_max=%d`",
			granted >> 10, HG_UDP_BUFFER_BYTES, HG_UDP_BUFFER_BYTES);
}

/* The gateway raises its own limit to the hard one. A player over TCP takes a socket on each side. */
static void check_descriptors(struct hg_doctor *doctor)
{
	uintmax_t wanted = HG_MAX(MIN_DESCRIPTORS, 2 * doctor->config->max_players + 256);
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_max >= wanted)
		hg_doctor_report(doctor, "descriptors", true, "the gateway may open %ju",
				 (uintmax_t)limit.rlim_max);
	else
		hg_doctor_report(doctor, "descriptors", false,
				 "the gateway may open only %ju; raise `ulimit -Hn`, or the service's "
				 "LimitNOFILE, to %ju",
				 (uintmax_t)limit.rlim_max, wanted);
}

/* A state folder that is yet to be made goes by the nearest one above it. */
static void check_disk(struct hg_doctor *doctor)
{
	char *copy = hg_strdup(doctor->config->state_dir), *folder = copy;
	struct statvfs disk;

	while (access(folder, F_OK) && errno == ENOENT && strlen(folder) > 1)
		folder = dirname(folder);
	if (access(folder, W_OK | X_OK) || statvfs(folder, &disk)) {
		hg_doctor_report(
			doctor, "disk", false,
			"cannot write in %s: %s; run this as the gateway's user, or change gateway.state_dir",
			folder, strerror(errno));
	} else {
		uintmax_t free_mib = (uintmax_t)disk.f_bavail * disk.f_frsize >> 20;
		bool ok = free_mib >= MIN_FREE_MIB;

		hg_doctor_report(doctor, "disk", ok, "%ju MiB are free in %s%s", free_mib, folder,
				 ok ? "" : "; free at least 1 GiB, or move gateway.state_dir");
	}
	free(copy);
}

void hg_doctor_check_machine(struct hg_doctor *doctor)
{
	check_buffers(doctor);
	check_descriptors(doctor);
	if (doctor->config->state_dir)
		check_disk(doctor);
}
