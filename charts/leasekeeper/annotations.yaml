# The annotations leasekeeper.io/NAME that tune a labelled pod, each with the kind of its value. A pod with any other,
# or with a value that is not of its kind, is admitted unchanged. A test fails if a flag of proxy mode has no row.

# These become the flag --NAME of `leasekeeper run`.
flags:
  before-start: text
  drain-time: duration
  evict-when-stuck: switch
  fail-open: switch
  found-metrics-url: url
  health-failures: count
  health-period: duration
  health-timeout: duration
  health-url: url
  hook: switch
  label-pod: switch
  lease: name
  lease-duration: duration
  listen: port
  liveness-url: url
  log-format: text|json
  log-level: debug|info|warn|error
  max-lease-duration: duration
  max-outage: duration
  max-reconcile-time: duration
  max-restarts: count
  metrics-url: url
  min-ready-time: duration
  mode: proxy
  namespace: name
  observe-only: switch
  on-crash-loop: restart|exit
  on-deadline: pause|stop|auto|pass
  pause-on-pressure: switch
  probe-interval: duration
  proxy-listen: loopback
  ready-failures: count
  ready-period: duration
  ready-timeout: duration
  ready-url: url
  ready-when: healthy|leading
  renew-deadline: duration
  restart: always|on-failure|never
  restart-on-log: lines
  retry-period: duration
  revision: word
  share: path
  slow-latency: duration
  start-timeout: duration
  startup-url: url
  stop-signal: signal
  stop-timeout: duration
  stuck-after: duration
  watch-lease: qualified-name

# These shape the pod, as the flags of `leasekeeper inject` with these names do.
pod:
  container: word
  entrypoint: lines
  image: word
  inject: "true"
  resources: resources
  run-as-user: count

# What a whole value must match. A kind that is not here is its own pattern. Only `lines` may have several lines,
# one for each use of the flag.
kinds:
  count: '[0-9]{1,9}'
  duration: '0|([0-9]{1,4}([.][0-9]+)?(ms|s|m)|[0-9]{1,3}([.][0-9]+)?h){1,4}|[0-9]{1,7}(ms|s)'
  lines: '(?s).*'
  loopback: '127[.]0[.]0[.]1:([1-9][0-9]{3}|[1-5][0-9]{4}|6[0-4][0-9]{3})'
  name: '[a-z0-9]([-.a-z0-9]*[a-z0-9])?'
  path: '(/[-_a-zA-Z0-9][-_.a-zA-Z0-9]*)+'
  port: ':([1-9][0-9]{3}|[1-5][0-9]{4}|6[0-4][0-9]{3})'
  qualified-name: '([-a-z0-9]+/)?[-.a-z0-9]+'
  resources: '((requests|limits)[.](cpu|memory)=[0-9]+([.][0-9]+)?(m|[kMGT]|[KMGT]i)?(,|$))+'
  signal: '(?i)(SIG)?(HUP|INT|QUIT|ABRT|KILL|USR1|USR2|ALRM|TERM|CONT|TSTP|URG|WINCH|PWR)|[1-9]|1[0-8]|2[0-9]|3[01]'
  switch: true|false
  text: '.*'
  url: 'https?://([-.a-zA-Z0-9]+|\[[:0-9a-fA-F]+\])(:([0-9]{1,4}|[1-5][0-9]{4}|6[0-4][0-9]{3}))?(/[!-~]*)?'
  word: '[!-~]+'
