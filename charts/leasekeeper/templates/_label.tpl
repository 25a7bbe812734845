{{/*
The longer expressions of injector.yaml. In one that is about a single keeper, k is an item of variables.keepers.
*/}}

{{/*
The policy's variables for the keeper's resources. `amounts` has keys such as "limits.cpu". The pod must still fit
its pod-level resources, or a quota that demands CPU limits, and a Guaranteed pod must stay so.
*/}}
{{- define "leasekeeper.label.resources" -}}
{{- $resources := .Values.sidecar.resources | default dict }}
{{- $limited := merge (deepCopy $resources) (dict "limits" (dict "cpu" "500m")) }}
{{- range $name, $request := $limited.requests }}
{{- $limit := get $limited.limits $name }}
{{- if and $limit (gt (include "leasekeeper.quantity" (toString $request) | float64) (include "leasekeeper.quantity" (toString $limit) | float64)) }}
{{- fail (printf "the keeper's %s request of %v is over its limit of %v, so labelled pods would be refused: raise sidecar.resources.limits.%s" $name $request $limit $name) }}
{{- end }}
{{- end }}
{{- $usual := dict "plain" $resources "limited" $limited "guaranteed" (include "leasekeeper.guaranteedResources" $resources | fromYaml) }}
{{- $keys := list "requests.cpu" "requests.memory" "limits.cpu" "limits.memory" }}
{{- range $case, $kinds := $usual }}
{{- $amounts := dict }}
{{- range $kind := list "requests" "limits" }}
{{- range $name, $amount := get $kinds $kind | default dict }}
{{- $_ := set $amounts (print $kind "." $name) (toString $amount) }}
{{- $keys = append $keys (print $kind "." $name) | uniq }}
{{- end }}
{{- end }}
{{- $_ := set $usual $case (toJson $amounts) }}
{{- end -}}
- name: hasPodResources
  expression: variables.spec.?resources.?requests.hasValue() || variables.spec.?resources.?limits.hasValue()
- name: isGuaranteed
  expression: >-
    !variables.hasPodResources && variables.everyContainer.all(c, ['cpu', 'memory'].all(name,
      c.?resources.?limits[?name].hasValue() && c.?resources.?requests[?name].hasValue() &&
      quantity(c.resources.limits[name]).compareTo(quantity(c.resources.requests[name])) == 0))
- name: usualAmounts
  expression: >-
    variables.hasPodResources ? dyn({}) :
    variables.isGuaranteed ? dyn({{ $usual.guaranteed }}) :
    variables.spec.containers.all(c, c.?resources.?limits.?cpu.hasValue()) ? dyn({{ $usual.limited }}) :
    dyn({{ $usual.plain }})
- name: givenAmounts
  expression: variables.value.?resources.orValue('').split(',').filter(item, item != '').map(item, item.split('='))
# In a Guaranteed pod, a request or a limit that is given alone sets the other too.
- name: amounts
  expression: >-
    {{ "{" }}{{ range $keys }}{{ toJson . }}: {{ splitList "." . | rest | join "." | toJson }}, {{ end }}}.transformMap(key, name,
      (key in variables.usualAmounts ? [variables.usualAmounts[key]] : []) +
      variables.givenAmounts.filter(pair, variables.isGuaranteed && pair[0].endsWith('.' + name)).map(pair, pair[1]) +
      variables.givenAmounts.filter(pair, pair[0] == key).map(pair, pair[1])
    ).transformMap(key, found, size(found) > 0, found[size(found) - 1])
- name: resources
  expression: >-
    { {{- range $kind := list "requests" "limits" }}
      '{{ $kind }}': { {{- range $keys }}{{ if hasPrefix $kind . }}?{{ trimPrefix (print $kind ".") . | toJson }}: variables.amounts[?{{ toJson . }}], {{ end }}{{ end }}},
    {{- end }}
    }
{{- end }}

{{/* Why the pod is admitted unchanged, or nothing. */}}
{{- define "leasekeeper.label.whySkipped" -}}
size(variables.badAnnotations) > 0
? 'a bad name or value in the annotation ' + variables.badAnnotations.map(key, string(key)).join(' and ') :

['cpu', 'memory'].exists(name, 'limits.' + name in variables.amounts &&
[string(variables.amounts[?'requests.' + name].orValue('0')), name == 'cpu' ? '50m' : '48Mi'].exists(least,
quantity(variables.amounts['limits.' + name]).isLessThan(quantity(least))))
? 'a limit of the keeper is under its request, 50m or 48Mi: see the annotation leasekeeper.io/resources' :

variables.named.exists(name, !variables.spec.containers.exists(c, c.name == name))
? 'the annotation leasekeeper.io/container names no container of the pod' :

variables.spec.?os.?name.orValue('') == 'windows' || variables.spec.?nodeSelector[?'kubernetes.io/os'].orValue('') == 'windows'
? 'leasekeeper runs only on Linux' :

variables.spec.?hostPID.orValue(false) && !('entrypoint' in variables.value)
? 'with hostPID it needs the sidecar form: give the annotation leasekeeper.io/entrypoint' :

variables.spec.?hostNetwork.orValue(false) && !('mode' in variables.given)
? 'with hostNetwork the keeper would take two ports of the node: the annotation leasekeeper.io/mode: proxy accepts that' :

variables.annotations[?'vault.hashicorp.com/agent-init-first'].orValue('').matches('^(1|t|T|true|True|TRUE)$') &&
!('vault.hashicorp.com/agent-service-account-token-volume-name' in variables.annotations)
? 'with agent-init-first, Vault Agent would look for its token before the keeper has copied it: give it a token volume of its own' :

size(variables.keepers) == 0
? 'no container has a token and no kubeconfig of its own' :

size(variables.keepers) > 8
? 'over 8 of its containers may hold an election: name those that do in the annotation leasekeeper.io/container' :

(variables.everyContainer + variables.spec.?volumes.orValue([])).exists(x, x.name.matches('^leasekeeper(-[0-9])?(-account)?$'))
? 'a container or volume has a name that leasekeeper uses: rename it' :

variables.keepers.exists(k, variables.keepers.exists(other, other.port == k.relayPort) ||
variables.everyContainer.exists(c, c.?ports.orValue([]).exists(p, p.containerPort in [k.port, k.relayPort])))
? 'a port of the keeper is taken: see the annotations leasekeeper.io/listen and leasekeeper.io/proxy-listen' :

variables.keepers.exists(k, k.container.volumeMounts.exists(m, m.mountPath == variables.share))
? 'a container has a mount at ' + variables.share + ': give another path in the annotation leasekeeper.io/share' :

variables.keepers.exists(k, !k.hooked && !has(k.container.command) &&
(variables.given.?entrypoint.orValue([]) == ['none'] ? !has(k.container.args) : !('entrypoint' in variables.value)))
? (!variables.spec.?shareProcessNamespace.orValue(true) ? 'with shareProcessNamespace: false' :
variables.mayHook ? 'with a postStart hook of its own' : 'with its leasekeeper.io annotations') +
' it needs the sidecar form, and has no command: give one, or the annotation leasekeeper.io/entrypoint' :

variables.keepers.exists(k, k.env.exists(e, e.name in variables.routeVariables && e.?value.orValue('').contains('$(')))
? 'a variable for its API server or proxy refers to another, which only `leasekeeper inject` handles' :

variables.mayPause && variables.keepers.exists(k, k.container.?livenessProbe.?httpGet.hasValue() &&
[k.container.livenessProbe.httpGet].exists(get,
!get.?path.orValue('').matches('^[!-~]*$') || !get.?host.orValue('').matches('^[-.a-zA-Z0-9]*$') ||
(type(get.port) != int && !k.container.?ports.orValue([]).exists(p, p.?name.orValue('') == get.port))))
? 'its liveness probe has a port, host or path that makes no URL' :

''
{{- end }}

{{/* A list with the URL of the metrics page that the pod declares for k, if it does. inject/metrics_page.cpp says how. */}}
{{- define "leasekeeper.label.metricsUrl" -}}
[string(variables.annotations[?'prometheus.io/port'].orValue(''))].map(scraped, [(
[(' ' + (k.container.?command.orValue([]) + k.container.?args.orValue([])).map(word, string(word)).join(' ')
).find(' --?metrics-(bind-address|addr)[= ][^ ]*:[0-9]+').find('[0-9]+$')] +
(size(variables.spec.containers) == 1 || k.container.?ports.orValue([]).exists(p, string(p.containerPort) == scraped) ? [scraped] : []) +
k.container.?ports.orValue([]).filter(p, p.?name.orValue('').matches('metrics|prom')).map(p, string(p.containerPort))
).filter(port, port.matches('^[1-9][0-9]{0,4}$') && int(port) <= 65535)].map(ports, ports.transformList(n, port, n == 0,
(port == '8443' || (port == scraped && variables.annotations[?'prometheus.io/scheme'].orValue('') == 'https') ||
k.container.?ports.orValue([]).exists(p, string(p.containerPort) == port && p.?name.orValue('').matches('https')) ? 'https' : 'http') +
'://127.0.0.1:' + port + (port == scraped && variables.annotations[?'prometheus.io/path'].orValue('').matches('^/[!-~]*$')
? string(variables.annotations['prometheus.io/path']) : '/metrics')))[0])[0]
{{- end }}

{{/* The keeper's container, as YAML for "leasekeeper.cel". */}}
{{- define "leasekeeper.label.keeper" }}
name: =k.name
image: {{ printf "=variables.value.?image.orValue(%s)" (include "leasekeeper.image" .Values.image | toJson) | toJson }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
restartPolicy: Always
{{- /* The first map has the flags that follow from the pod. An annotation beats them, except for the keeper's place. */}}
args: >-
  =['run'] + [{
  'fail-open': ['true'],
  'found-metrics-url': {{ include "leasekeeper.label.metricsUrl" . | trim | nindent 2 }},
  'hook': k.hooked ? ['true'] : [],
  'listen': [':' + string(k.port)],
  'liveness-url': !variables.mayPause || !k.container.?livenessProbe.?httpGet.hasValue() ? [] : [k.container.livenessProbe.httpGet].map(get,
  (get.?scheme.orValue('') == 'HTTPS' ? 'https://' : 'http://') + get.?host.orValue('127.0.0.1') + ':' +
  string(type(get.port) == int ? get.port : k.container.ports.filter(p, p.?name.orValue('') == get.port)[0].containerPort) +
  (get.?path.orValue('').startsWith('/') ? '' : '/') + get.?path.orValue('')),
  'mode': ['proxy'],
  'on-deadline': 'mode' in variables.value ? ['pause'] : variables.isDataPlane ? ['pass'] : [],
  'proxy-listen': ['127.0.0.1:' + string(k.relayPort)],
  'restart': k.hooked ? [] : ['never'],
  'share': [string(variables.share)],
  'stop-timeout': [string([int(variables.spec.?terminationGracePeriodSeconds.orValue(30)) - 2, 1].max()) + 's']
  }].map(derived, variables.flags.filter(name, name in derived || name in variables.given).map(name,
  (name in variables.given && !(name in ['hook', 'listen', 'mode', 'proxy-listen', 'share']) ? variables.given[name] : derived[name]).map(value,
  name in variables.switches && value == 'true' ? '--' + name : '--' + name + '=' + value).join('\n')
  ).join('\n').split('\n').filter(word, word != '').map(word, {{ include "leasekeeper.celLiteral" "word" }}))[0]
env: >-
  =[['POD_NAME', 'metadata.name'], ['POD_NAMESPACE', 'metadata.namespace'], ['POD_UID', 'metadata.uid'], ['POD_IP', 'status.podIP']].map(pair,
  dyn({'name': dyn(pair[0]), 'valueFrom': dyn({'fieldRef': {'fieldPath': pair[1]}})})) +
  [dyn({'name': dyn('LEASEKEEPER_MEMORY_LIMIT'), 'valueFrom': dyn({'resourceFieldRef': {'resource': 'limits.memory'}})})] +
  k.env.filter(e, e.name in variables.routeVariables)
envFrom: =k.container.?envFrom.orValue([])
ports: [{name: =k.name, containerPort: =k.port}]
lifecycle:
  postStart: {exec: {command: [/leasekeeper, probe, --wait=1m, "='--url=http://127.0.0.1:' + string(k.port) + '/healthz'"]}}
livenessProbe: {httpGet: {path: /healthz, port: =k.port}, timeoutSeconds: 5}
terminationMessagePolicy: FallbackToLogsOnError
resources: =variables.resources
volumeMounts:
  - {name: =k.name, mountPath: =variables.share}
  - {name: =k.name + '-account', mountPath: =variables.share + '/serviceaccount'}
  - name: =k.container.volumeMounts.filter(m, m.mountPath == variables.tokenPath)[0].name
    mountPath: =variables.tokenPath
    readOnly: true
securityContext: {{ omit (.Values.sidecar.securityContext | default dict) "seccompProfile" | toJson }}
{{- end }}

{{/* The JSON patches that add the keepers and their volumes. */}}
{{- define "leasekeeper.label.podPatches" -}}
{{- $keeper := include "leasekeeper.label.keeper" . | fromYaml }}
{{- $volume := (include "leasekeeper.volume" . | fromYamlArray | first).emptyDir }}
{{- $accountVolume := (include "leasekeeper.accountVolume" . | fromYaml).emptyDir }}
{{- $volumes := printf "(variables.keepers.map(k, %s) + variables.keepers.map(k, %s))" (include "leasekeeper.cel" (dict "name" "=k.name" "emptyDir" $volume)) (include "leasekeeper.cel" (dict "name" "=k.name + '-account'" "emptyDir" $accountVolume)) }}
{{- $security := "'/spec/initContainers/' + string(size(variables.spec.?initContainers.orValue([])) + n) + '/securityContext" }}
[JSONPatch{op: 'add', path: '/metadata/labels/leasekeeper.io~1sidecar', value: 'true'}] +
(variables.keepers.exists(k, k.hooked) ? [JSONPatch{op: 'add', path: '/spec/shareProcessNamespace', value: true}] : []) +
{{ include "leasekeeper.celAppend" (list "variables.spec" "'/spec'" "volumes" $volumes) }} +
{{ include "leasekeeper.celAppend" (list "variables.spec" "'/spec'" "initContainers" (printf "variables.keepers.map(k, %s)" (include "leasekeeper.cel" $keeper))) }} +
{{- /* A controller with a readiness probe may be serving, and is drained before a restart. */}}
variables.keepers.transformList(n, k, has(k.container.readinessProbe),
JSONPatch{op: 'add', path: '/spec/initContainers/' + string(size(variables.spec.?initContainers.orValue([])) + n) + '/readinessProbe',
value: {{ include "leasekeeper.cel" (dict "httpGet" (dict "path" "/in-service" "port" "=k.port") "periodSeconds" 2 "timeoutSeconds" 2 "failureThreshold" 2) }}}) +
{{- /* The kubelet refuses root together with runAsNonRoot. */}}
variables.keepers.transformList(n, k, 'run-as-user' in variables.value || variables.spec.?securityContext.?runAsUser.orValue(1) == 0,
JSONPatch{op: 'add', path: {{ $security }}/runAsUser', value: int(variables.value[?'run-as-user'].orValue('65532'))}) +
variables.keepers.transformList(n, k, int(variables.value[?'run-as-user'].orValue('1')) == 0,
JSONPatch{op: 'add', path: {{ $security }}/runAsNonRoot', value: false})
{{- /* OpenShift's anyuid refuses a seccomp profile, and Pod Security demands one only of a pod that has one already. */}}
{{- with (.Values.sidecar.securityContext | default dict).seccompProfile }} +
variables.keepers.transformList(n, k,
variables.spec.?securityContext.?seccompProfile.hasValue() || k.container.?securityContext.?seccompProfile.hasValue(),
JSONPatch{op: 'add', path: {{ $security }}/seccompProfile', value: {{ include "leasekeeper.cel" . }}})
{{- end }}
{{- end }}

{{/* The JSON patches that lead one container to its keeper. */}}
{{- define "leasekeeper.label.containerPatches" -}}
{{- $mounts := list (dict "name" "=k.name" "mountPath" "=variables.share") (dict "name" "=k.name + '-account'" "mountPath" "=variables.tokenPath" "readOnly" true) }}
{{- /* The relay's address, in place of any that the container has. */}}
(has(k.container.env) ? [] : [JSONPatch{op: 'add', path: k.path + '/env', value: []}]) +
[{'KUBERNETES_SERVICE_HOST': '127.0.0.1', 'KUBERNETES_SERVICE_PORT': string(k.relayPort), 'KUBERNETES_SERVICE_PORT_HTTPS': string(k.relayPort)}].map(relay,
k.env.transformList(i, e, e.name in relay,
JSONPatch{op: 'replace', path: k.path + '/env/' + string(i), value: {'name': string(e.name), 'value': relay[e.name]}}) +
['KUBERNETES_SERVICE_HOST', 'KUBERNETES_SERVICE_PORT', 'KUBERNETES_SERVICE_PORT_HTTPS'].filter(name, !k.env.exists(e, e.name == name)).map(name,
JSONPatch{op: 'add', path: k.path + '/env/-', value: {'name': name, 'value': relay[name]}}))[0] +

{{- /* The relay goes on the container's lists of hosts that need no proxy. bypass_proxy in proxy_mode.cpp says how. */}}
k.env.transformList(i, e, e.name in ['NO_PROXY', 'no_proxy'] && !has(e.valueFrom) && !e.?value.orValue('').matches('(^|,) *([*]|127[.]0[.]0[.]1) *(,|$)'),
JSONPatch{op: 'add', path: k.path + '/env/' + string(i) + '/value', value: (has(e.value) ? e.value + ',' : '') + '127.0.0.1'}) +
[k.env.transformList(i, e, e.name in ['NO_PROXY', 'no_proxy'] && has(e.valueFrom) && !{{ include "leasekeeper.label.isOptional" . }}, i)].map(places,
places.map(i, JSONPatch{op: 'add', path: k.path + '/env/' + string(i) + '/name', value: 'ORIGINAL_' + k.env[i].name}) +
places.transformList(n, i, JSONPatch{op: 'add', path: k.path + '/env/' + string(i + n + 1),
value: {'name': string(k.env[i].name), 'value': '$(ORIGINAL_' + string(k.env[i].name) + '),127.0.0.1'}}))[0] +
(!k.env.exists(e, e.name in ['HTTPS_PROXY', 'https_proxy', 'ALL_PROXY', 'all_proxy']) || has(k.container.envFrom) ||
k.env.exists(e, e.name == 'NO_PROXY' || (e.name == 'no_proxy' && {{ include "leasekeeper.label.isOptional" . }})) ? [] :
[JSONPatch{op: 'add', path: k.path + '/env/-', value: {'name': 'NO_PROXY', 'value': k.env.exists(e, e.name == 'no_proxy') ? '$(no_proxy)' : '127.0.0.1'}}]) +

{{- /* The mounts. */}}
k.container.volumeMounts.transformList(i, m, m.mountPath == variables.tokenPath,
JSONPatch{op: 'remove', path: k.path + '/volumeMounts/' + string(i)}) +
{{ include "leasekeeper.celAppend" (list "k.container" "k.path" "volumeMounts" (include "leasekeeper.cel" $mounts)) }} +

{{- /* The shim. */}}
(k.hooked
? (has(k.container.lifecycle) ? [] : [JSONPatch{op: 'add', path: k.path + '/lifecycle', value: {}}]) +
[JSONPatch{op: 'add', path: k.path + '/lifecycle/postStart', value: {'exec': {'command': [string(variables.program), 'shim', '--hook']}}}]
: (has(k.container.command) ? [] : [JSONPatch{op: 'add', path: k.path + '/command', value: []}] +
(variables.given.entrypoint == ['none'] ? [] : variables.given.entrypoint).map(word,
JSONPatch{op: 'add', path: k.path + '/command/-', value: {{ include "leasekeeper.celLiteral" "word" }}})) +
['--', 'shim', string(variables.program)].map(word, JSONPatch{op: 'add', path: k.path + '/command/0', value: word})) +

{{- /* A liveness probe that passes while the controller is paused. */}}
(!variables.mayPause || !k.container.?livenessProbe.?httpGet.hasValue() ? [] : [
JSONPatch{op: 'add', path: k.path + '/livenessProbe/httpGet/path', value: '/livez'},
JSONPatch{op: 'add', path: k.path + '/livenessProbe/httpGet/port', value: k.port},
JSONPatch{op: 'add', path: k.path + '/livenessProbe/httpGet/host', value: ''},
JSONPatch{op: 'add', path: k.path + '/livenessProbe/httpGet/scheme', value: 'HTTP'}]) +
(!variables.mayPause || !k.container.?livenessProbe.?exec.?command.hasValue() ? [] :
['--', '--url=http://127.0.0.1:' + string(k.port) + '/paused', 'probe', string(variables.program)].map(word,
JSONPatch{op: 'add', path: k.path + '/livenessProbe/exec/command/0', value: word}))
{{- end }}

{{/* Whether the variable e comes from a key that may be absent. */}}
{{- define "leasekeeper.label.isOptional" -}}
e.?valueFrom.?configMapKeyRef.or(e.?valueFrom.?secretKeyRef).?optional.orValue(false)
{{- end }}
