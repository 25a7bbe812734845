#include "cli/cluster_flags.h"
#include "cli/run_options.h"

namespace leasekeeper::cli {

Flags run_flags() {
  return with_cluster_flags({
      {"identity", "ID", "",
       "The holder's name, unique to this replica (default: <pod or host name>_<uuid>)"},
      {"mode", "exclusive|always-on", "exclusive",
       "Run the controller only on the leader, or on every replica"},
      {"share", "DIR", "", "Sidecar form: put the binary and a socket in DIR, for \"leasekeeper shim\""},
      {"attach", "NAME", "", "Attach form: look after the running process whose argv[0] has this base name"},
      {"lease-duration", "DURATION", "15s", "How long standbys wait after the last renewal"},
      {"renew-deadline", "DURATION", "10s", "How long the controller may run after the last renewal"},
      {"retry-period", "DURATION", "2s", "How often the Lease is renewed, and a failed call repeated"},
      {"max-lease-duration", "DURATION", "",
       "How far a slow API server may stretch the Lease (default: 4 times --lease-duration)"},
      {"on-deadline", "pause|stop", "pause", "What happens to the controller at the renew deadline"},
      {"pause-signal", "SIGNAL", "", "Sent ahead of a pause, to a controller that can wind down by itself"},
      {"resume-signal", "SIGNAL", "", "Sent after a resume"},
      {"stop-signal", "SIGNAL", "TERM", "Asks the controller to stop"},
      {"stop-timeout", "DURATION", "20s", "How long it may take to stop before SIGKILL"},
      {"max-outage", "DURATION", "2m", "After a longer outage the controller is replaced; 0 turns this off"},
      {"restart", "always|on-failure|never", "always", "Whether a controller that exits is started again"},
      {"max-restarts", "COUNT", "5", "Restarts in a row before this replica lets others go first"},
      {"evict-when-stuck", "", "", "Evict this pod when the restarts run out a second time"},
      {"before-start", "COMMAND", "", "Runs before each start; quoted as for a shell, but run without one"},
      {"slow-latency", "DURATION", "1s", "An API server that takes longer is slow"},
      {"probe-interval", "DURATION", "10s", "How often the API server is probed and the controller checked"},
      {"pause-on-pressure", "", "",
       "Pause the controller for a while when the API server is slow or throttles"},
      {"health-url", "URL", "", "The controller's liveness probe; three failures in a row mean stuck"},
      {"ready-url", "URL", "", "The controller's readiness probe"},
      {"start-timeout", "DURATION", "1m", "How long a new process has to pass its first check"},
      {"metrics-url", "URL", "",
       "The controller's Prometheus metrics, for its 429s and its longest work item"},
      {"max-reconcile-time", "DURATION", "10m", "A work item that runs longer means stuck; 0 turns this off"},
      {.name = "restart-on-log",
       .value_name = "REGEX",
       .help = "A line of output that matches (RE2 syntax) means stuck; may be repeated",
       .repeatable = true},
      {"watch-lease", "[NS/]NAME", "", "The controller's own Lease; nobody renewing it means stuck"},
      {"drain-time", "DURATION", "",
       "Not ready for this long before a planned restart (default: 5s in always-on mode, else 0s)"},
      {"label-pod", "", "", "Keep the label leasekeeper.io/role=leader or standby on this pod"},
      {"ready-when", "healthy|leading", "healthy", "Whether a standby counts as ready"},
      {"listen", "ADDR", ":4040", "The HTTP address, as IP:PORT or :PORT"},
      {"log-format", "text|json", "text", "The format of leasekeeper's own log"},
      {"log-level", "debug|info|warn|error", "info", "The least that is logged"},
  });
}

}  // namespace leasekeeper::cli
