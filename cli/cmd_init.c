#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/common/installed.h"
#include "gateway/config/generation.h"

#define RULES_FILE "family.rules"

enum { PASSWORD_BYTES = 24 };

__asm__(".pushsection .rodata\nhg_family_rules: .incbin \"docs/examples/" RULES_FILE "\"\n"
	".byte 0\n"
	".popsection");
extern const char hg_family_rules[] __attribute__((visibility("hidden")));

static const struct question {
	const char *flag, *key, *text, *usual;
} questions[] = {
	{ "backend", "gateway.backend", "Where will your server listen, behind hygate?",
	  "quic://127.0.0.1:5521" },
	{ "listen", "gateway.listen", "Where will players connect?", "quic://[::]:5520" },
	{ "max-players", "gateway.max_players", "How many may play at once? 0 is no limit.", "100" },
};

struct setup {
	const char *path;
	char *rules_path;
	bool is_for_service;
	gid_t group; /* the service's */
	struct hg_config config;
	struct hg_url backend, listen;
	union hg_address server;
	struct hg_buf password;
};

/* A configuration is the service's if it lies in the service's folder, whose group the service runs with. */
static bool find_service(struct setup *setup, struct hg_error *err)
{
	const char *service_path = hg_service_config_path();
	char *folder = hg_path_beside(setup->path, "."), *service_folder = hg_path_beside(service_path, ".");
	struct stat ours, theirs;

	setup->is_for_service = service_path[0] && !stat(folder, &ours) && !stat(service_folder, &theirs) &&
				ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
	setup->group = setup->is_for_service ? ours.st_gid : 0;
	free(folder);
	free(service_folder);
	if (setup->is_for_service ? setup->group && getgrgid(setup->group)
				  : strcmp(setup->path, service_path) != 0)
		return true;
	return hg_fail(
		err,
		"the service could not read %s, since its folder is not set up; run this with sudo, after "
		"`systemd-sysusers hygate.conf && systemd-tmpfiles --create hygate.conf`",
		setup->path);
}

static bool is_vacant(const char *path, struct hg_error *err)
{
	struct stat status;

	if (!lstat(path, &status))
		return hg_fail(err,
			       "%s exists, and init overwrites nothing; move it aside, or give another -c",
			       path);
	return errno == ENOENT || hg_fail(err, "cannot write %s: %s%s", path, strerror(errno),
					  errno == EACCES ? "; run this with sudo" : "");
}

/* Asks again after a bad answer. False at the end of the input. */
static bool ask(const struct question *question, struct hg_config *config, struct hg_error *err)
{
	char *line = NULL;
	size_t size = 0;
	bool is_set = false;

	while (!is_set) {
		fprintf(stderr, "%s [%s] ", question->text, question->usual);
		if (getline(&line, &size, stdin) < 0)
			break;

		char *answer = hg_span_dup(hg_text_trim(hg_span_of(line)));

		is_set = hg_config_set(config, question->key, answer[0] ? answer : question->usual, err);
		if (!is_set)
			hg_log(HG_ERROR, "%s", err->text);
		free(answer);
	}
	free(line);
	return is_set || hg_fail(err, "there was no answer, so nothing was written");
}

static bool gather(const struct hg_args *args, struct setup *setup, struct hg_error *err)
{
	struct hg_config *config = &setup->config;
	union hg_address listen;

	for (const struct question *one = questions; one < questions + HG_COUNT(questions); one++) {
		const char *given = hg_args_get(args, one->flag);

		if (!given && isatty(STDIN_FILENO)) {
			if (!ask(one, config, err))
				return false;
		} else if (!hg_config_set(config, one->key, given ? given : one->usual, err)) {
			return hg_fail_in(err, "--%s", one->flag);
		}
	}
	if (!config->backend || !config->listen.count)
		return hg_fail(err, "--backend and --listen each need an address");
	return hg_url_parse(config->backend, &setup->backend, err) &&
	       hg_url_resolve(&setup->backend, &setup->server, err) &&
	       hg_url_parse(config->listen.items[0], &setup->listen, err) &&
	       hg_url_resolve(&setup->listen, &listen, err);
}

/* Answers that are each good may not fit together, as when both name one port. */
static bool would_load(const struct hg_config *config, struct hg_error *err)
{
	struct hg_problems problems = { 0 };
	struct hg_generation *generation = hg_generation_new(config, hg_family_rules, NULL, &problems);
	bool ok = generation;

	hg_generation_release(generation);
	hg_problems_log(&problems);
	return ok || hg_fail(err, "nothing was written");
}

static bool make_password(struct hg_buf *out, struct hg_error *err)
{
	uint8_t bytes[PASSWORD_BYTES];

	if (getentropy(bytes, sizeof bytes))
		return hg_fail(err, "cannot make a password: %s", strerror(errno));
	hg_hex_encode(out, hg_span(bytes, sizeof bytes));
	return true;
}

/* The file is private from its first moment. Only the service's group may read it too. */
static bool create(const struct setup *setup, const char *path, const char *text, struct hg_error *err)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	bool ok = fd >= 0 &&
		  (!setup->is_for_service || (!fchown(fd, -1, setup->group) && !fchmod(fd, 0640))) &&
		  dprintf(fd, "%s", text) >= 0 && !fsync(fd);

	if (!ok)
		hg_error_set(err, "cannot write %s: %s%s", path, strerror(errno),
			     errno == EACCES && setup->is_for_service ? "; run this with sudo" : "");
	if (fd >= 0)
		close(fd);
	if (fd >= 0 && !ok)
		unlink(path);
	return ok;
}

static void compose(struct setup *setup, struct hg_buf *text)
{
	char listen[HG_URL_TEXT_BYTES], backend[HG_URL_TEXT_BYTES];

	hg_buf_printf(text,
		      "# hygate.conf(5) describes every key. Paths are relative to this file.\n"
		      "[gateway]\n"
		      "# Where players connect.\n"
		      "listen = %s\n"
		      "# Your server, and the Password in its config.json. Keep this file private.\n"
		      "backend = %s\n"
		      "backend_password = %s\n"
		      "# An insecure server does not enforce its own limit. 0 is no limit.\n"
		      "max_players = %lld\n"
		      "rules = " RULES_FILE "\n",
		      hg_url_format(&setup->listen, listen), hg_url_format(&setup->backend, backend),
		      hg_buf_text(&setup->password), (long long)setup->config.max_players);

	const struct group *group = setup->is_for_service ? getgrgid(setup->group) : NULL;

	if (group)
		hg_buf_printf(text,
			      "# The service can write nowhere else.\n"
			      "state_dir = /var/lib/hygate\n"
			      "# Members of this group may use `hygate ctl` and `hygate top`.\n"
			      "control_group = %s\n",
			      group->gr_name);
}

static bool write_files(struct setup *setup, struct hg_error *err)
{
	char *folder = hg_path_beside(setup->path, ".");
	bool has_rules = !access(setup->rules_path, F_OK);
	bool ok = hg_folder_make(folder, err) &&
		  (has_rules || create(setup, setup->rules_path, hg_family_rules, err));
	struct hg_buf text = { 0 };

	compose(setup, &text);
	ok = ok && create(setup, setup->path, hg_buf_text(&text), err);
	if (ok)
		printf(has_rules ? "Wrote %s. It uses %s, which was there and is unchanged.\n"
				 : "Wrote %s and %s.\n",
		       setup->path, setup->rules_path);
	hg_buf_fini(&text);
	free(folder);
	return ok;
}

static void print_steps(struct setup *setup)
{
	char ip[INET6_ADDRSTRLEN];
	bool is_v6 = strchr(hg_address_ip(&setup->server, ip), ':');

	printf("\n1. Stop your server, and put this entry into its config.json:\n\n"
	       "    \"Password\": \"%s\"\n\n"
	       "2. Start the server like this:\n\n"
	       "    java -jar HytaleServer.jar --assets Assets.zip --bind %s%s%s:%d --auth-mode "
	       "insecure%s\n\n",
	       hg_buf_text(&setup->password), is_v6 ? "[" : "", ip, is_v6 ? "]" : "", setup->backend.port,
	       setup->backend.scheme == HG_QUIC ? "" : " --transport TCP");
	if (!hg_address_is_loopback(&setup->server))
		puts("   Let only this machine through the server's firewall to that port.\n");
	puts("3. Sign hygate in, check the set-up, and start it:\n");
	if (setup->is_for_service && !strcmp(setup->path, hg_service_config_path()))
		puts("    sudo hygate login\n    sudo hygate doctor\n    sudo systemctl enable --now hygate");
	else
		printf("    hygate login -c '%s'\n    hygate doctor -c '%s'\n    hygate run -c '%s'\n",
		       setup->path, setup->path, setup->path);
}

static int run(const struct hg_args *args)
{
	const char *path = hg_args_get(args, "config");
	struct setup setup = { .path = path ? path : "hygate.conf" };
	struct hg_error err;

	setup.rules_path = hg_path_beside(setup.path, RULES_FILE);
	hg_config_init(&setup.config);

	bool ok = is_vacant(setup.path, &err) && find_service(&setup, &err) && gather(args, &setup, &err) &&
		  would_load(&setup.config, &err) && make_password(&setup.password, &err) &&
		  write_files(&setup, &err);

	if (ok)
		print_steps(&setup);
	hg_buf_fini(&setup.password);
	hg_config_fini(&setup.config);
	free(setup.rules_path);
	return ok ? HG_EXIT_OK : hg_failure(&err);
}

static const struct hg_flag flags[] = {
	{ "config", "FILE", "the file to write; hygate.conf by default", 'c' },
	{ "backend", "URL", "where your server will listen; quic://127.0.0.1:5521 by default", 0 },
	{ "listen", "URL", "where players will connect; quic://[::]:5520 by default", 0 },
	{ "max-players", "N", "how many may play at once; 100 by default, and 0 is no limit", 0 },
	{ 0 },
};

const struct hg_command hg_cmd_init = {
	.name = "init",
	.summary = "write a first configuration, with a fresh password and family rules",
	.usage = "[-c FILE] [--backend URL] [--listen URL] [--max-players N]",
	.about = "On a terminal it asks for what the flags leave open. It prints the server's command line\n"
		 "and the entry for its config.json. It overwrites nothing.\n"
		 "What it writes in /etc/hygate is set up for the service.\n",
	.example = "  hygate init\n"
		   "  hygate init -c hygate.conf --backend quic://127.0.0.1:5521\n",
	.flags = flags,
	.run = run,
};
