/* How long a crowd takes to come back after a backend's restart. docs/operate/performance.md has the method.
 */
#include <stdio.h>

#include "tests/bench/harness/bench.h"
#include "tests/support/network.h"

enum { PLAYERS = 200, BOOT_MS = 3000, TARGET_S = 20 };

int main(void)
{
	printf("Restart: %d verified players from one address, with nowhere else to go\n", PLAYERS);

	struct network *network = network_start(PLAYERS);

	network_stop_server(network, SECOND);
	network_stop_server(network, MAIN);
	network_start_server(network, MAIN, BOOT_MS);

	double ready_s = wall_s() + BOOT_MS / 1e3;

	network_await_all(network, MAIN);

	double seconds = wall_s() - ready_s;

	printf("  nobody was lost, and all were back %.1f s after the server; the target of %d s %s\n",
	       seconds, TARGET_S, seconds <= TARGET_S ? "holds" : "is MISSED");
	network_stop(network);
	return 0;
}
