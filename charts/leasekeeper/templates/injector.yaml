{{- /* It gives the pod that src/inject/proxy_mode.cpp gives, and a test holds the two together. */}}
{{- if .Values.injector.enabled }}
{{- $version := "" }}
{{- range list "v1beta1" "v1" }}
{{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}{{ $version = . }}{{ end }}
{{- end }}
{{- if not $version }}
{{- fail "injector.enabled needs MutatingAdmissionPolicy, which this API server does not serve. It is on from Kubernetes 1.36. On 1.34 and 1.35, start kube-apiserver with --feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true. For `helm template`, give --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy. Or use `leasekeeper inject`, and fleet.enabled here." }}
{{- end }}

{{- /* In an expression for one keeper, k has its name, its port, its container's index and that container. */}}
{{- $keeper := include "leasekeeper.injectedKeeper" . | fromYaml }}
{{- $resources := deepCopy .Values.sidecar.resources }}
{{- range $kind, $amounts := $resources }}
{{- range $name, $amount := $amounts }}{{ $_ := set $amounts $name (toString $amount) }}{{ end }}
{{- end }}
{{- $limited := merge (deepCopy $resources) (dict "limits" (dict "cpu" "500m")) }}
{{- range $name, $request := $limited.requests }}
{{- $limit := get $limited.limits $name }}
{{- if and $limit (gt (include "leasekeeper.quantity" $request | float64) (include "leasekeeper.quantity" $limit | float64)) }}
{{- fail (printf "the keeper's %s request of %s is over its limit of %s, so labelled pods would be refused: raise sidecar.resources.limits.%s" $name $request $limit $name) }}
{{- end }}
{{- end }}
{{- $_ := set $keeper "resources" (printf "=variables.hasPodResources ? dyn({}) : variables.limitsCpu ? %s : %s" (include "leasekeeper.cel" $limited) (include "leasekeeper.cel" $resources)) }}
{{- $path := "'/spec/containers/' + string(k.index)" }}
{{- $token := "/var/run/secrets/kubernetes.io/serviceaccount" }}
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicy
metadata: {{- include "leasekeeper.clusterMetadata" . | nindent 2 }}
spec:
  # A pod that it cannot handle is admitted as it is.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    objectSelector:
      matchLabels: {leasekeeper.io/inject: "true"}
      matchExpressions: [{key: leasekeeper.io/sidecar, operator: DoesNotExist}]
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  variables:
    - {name: spec, expression: dyn(object.spec)}
    - name: notes
      expression: "has(object.metadata.annotations) ? dyn(object.metadata.annotations) : dyn({})"
    - name: everyContainer
      expression: "variables.spec.containers + variables.spec.?initContainers.orValue([])"
    - name: named
      expression: "'leasekeeper.io/container' in variables.notes ? variables.notes['leasekeeper.io/container'].split(',') : []"
    - name: withSign
      expression: >-
        variables.spec.containers.filter(c,
          (c.?command.orValue([]) + c.?args.orValue([])).exists(word,
            word.matches('(?i)^-[^=]*leader.?elect') && !word.matches('(?i)^[^=]*=(false|f|0|no|off)$')) ||
          c.?env.orValue([]).exists(e,
            e.name.matches('(?i)leader.?elect') && !e.?value.orValue('').matches('(?i)^(false|f|0|no|off)$'))
        ).map(c, c.name)
    - name: indexes
      expression: >-
        variables.spec.containers.transformList(i, c,
          (size(variables.named) > 0 ? c.name in variables.named :
           size(variables.withSign) > 0 ? c.name in variables.withSign :
           !(c.name in ['istio-proxy', 'kube-rbac-proxy', 'linkerd-proxy', 'liveness-probe'])) &&
          c.?volumeMounts.orValue([]).exists(m, m.mountPath == '{{ $token }}') &&
          !c.?env.orValue([]).exists(e, e.name == 'KUBECONFIG') &&
          !(c.?command.orValue([]) + c.?args.orValue([])).exists(word, word.matches('^--?kubeconfig(=|$)')),
          i)
    - name: firstPort
      expression: >-
        ([4040, 14040].filter(first, !variables.everyContainer.exists(c,
          (c.?ports.orValue([]).map(p, p.containerPort) +
           [c.?startupProbe, c.?livenessProbe, c.?readinessProbe].map(probe,
             probe.?httpGet.or(probe.?tcpSocket).or(probe.?grpc).?port.orValue(0))
          ).exists(port, type(port) == int && port >= first && port < first + 16))) + [24040])[0]
    # The pod must still fit its pod-level resources, or a quota that demands CPU limits.
    - name: hasPodResources
      expression: variables.spec.?resources.?requests.hasValue() || variables.spec.?resources.?limits.hasValue()
    - name: limitsCpu
      expression: variables.spec.containers.all(c, c.?resources.?limits.?cpu.hasValue())
    - name: keepers
      expression: >-
        dyn(variables.indexes.transformList(n, i, {
          'name': dyn(n == 0 ? 'leasekeeper' : 'leasekeeper-' + string(n + 1)),
          'port': dyn(variables.firstPort + 2 * n),
          'index': dyn(i),
          'container': dyn(variables.spec.containers[i]),
          'hooked': dyn(!variables.spec.containers[i].?lifecycle.?postStart.hasValue())}))
    - name: routeVariables
      expression: "['HTTPS_PROXY', 'https_proxy', 'NO_PROXY', 'no_proxy']"
    # The annotations that it passes on, with what a keeper is sure to accept.
    - name: patterns
      expression: >-
        {'leasekeeper.io/container': '.', 'leasekeeper.io/inject': '^true$', 'leasekeeper.io/mode': '^proxy$',
         'leasekeeper.io/observe-only': '^(true|false)$', 'leasekeeper.io/max-outage': '^[0-9]{1,3}[smh]$',
         'leasekeeper.io/lease': '^[a-z0-9]([-a-z0-9]{0,60}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,48}[a-z0-9])?){0,3}$'}
    - name: canHandle
      expression: >-
        size(variables.keepers) > 0 && size(variables.keepers) <= 8 &&
        variables.spec.?os.?name.orValue('') != 'windows' &&
        variables.spec.?nodeSelector[?'kubernetes.io/os'].orValue('') != 'windows' &&
        !variables.spec.?hostPID.orValue(false) &&
        (!variables.spec.?hostNetwork.orValue(false) || 'leasekeeper.io/mode' in variables.notes) &&
        !(variables.everyContainer + variables.spec.?volumes.orValue([])).exists(x, x.name.matches('^leasekeeper(-[0-9])?$')) &&
        variables.notes.all(key, !key.startsWith('leasekeeper.io/') ||
          (key in variables.patterns && variables.notes[key].matches(variables.patterns[key]))) &&
        variables.named.all(name, variables.spec.containers.exists(c, c.name == name)) &&
        variables.keepers.all(k,
          (k.hooked || has(k.container.command)) &&
          !k.container.?env.orValue([]).exists(e, e.name in ['KUBERNETES_SERVICE_HOST', 'KUBERNETES_SERVICE_PORT'] ||
            (e.name in variables.routeVariables && e.?value.orValue('').contains('$('))) &&
          k.container.?livenessProbe.?httpGet.?path.orValue('').matches('^[-_./?=&a-zA-Z0-9]*$') &&
          k.container.?livenessProbe.?httpGet.?host.orValue('').matches('^[-.a-zA-Z0-9]*$'))
    - name: observeOnly
      expression: >-
        'leasekeeper.io/observe-only' in variables.notes ? variables.notes['leasekeeper.io/observe-only'] :
        !('leasekeeper.io/mode' in variables.notes) &&
        (dyn(object.metadata).?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet') ||
         variables.spec.containers.exists(c, c.?ports.orValue([]).exists(p, p.?hostPort.orValue(0) != 0))) ? 'true' : ''
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          !variables.canHandle ? [] :
          [JSONPatch{op: 'add', path: '/metadata/labels/leasekeeper.io~1sidecar', value: 'true'}] +
          (variables.keepers.exists(k, k.hooked) ? [JSONPatch{op: 'add', path: '/spec/shareProcessNamespace', value: true}] : []) +
          {{- include "leasekeeper.celAppend" (list "variables.spec" "'/spec'" "volumes" (printf "variables.keepers.map(k, %s)" (include "leasekeeper.cel" (dict "name" "=k.name" "emptyDir" (include "leasekeeper.volume" . | fromYamlArray | first).emptyDir)))) | nindent 10 }} +
          {{- include "leasekeeper.celAppend" (list "variables.spec" "'/spec'" "initContainers" (printf "variables.keepers.map(k, %s)" (include "leasekeeper.cel" $keeper))) | nindent 10 }} +
          (variables.spec.?securityContext.?runAsUser.orValue(1) != 0 ? [] : variables.keepers.transformList(n, k,
          JSONPatch{op: 'add', value: 65532, path: '/spec/initContainers/' +
          string(size(variables.spec.?initContainers.orValue([])) + n) + '/securityContext/runAsUser'})) +
          [variables.keepers.map(k,
          {{- include "leasekeeper.celAppend" (list "k.container" $path "env" "[{'name': 'KUBERNETES_SERVICE_HOST', 'value': '127.0.0.1'}, {'name': 'KUBERNETES_SERVICE_PORT', 'value': string(k.port + 1)}]") | nindent 10 }} +
          k.container.volumeMounts.transformList(i, m, m.mountPath == '{{ $token }}',
          JSONPatch{op: 'remove', path: {{ $path }} + '/volumeMounts/' + string(i)}) +
          {{- include "leasekeeper.celAppend" (list "k.container" $path "volumeMounts" (include "leasekeeper.cel" (list (dict "name" "=k.name" "mountPath" "/run/leasekeeper") (dict "name" "=k.name" "mountPath" $token "subPath" "serviceaccount" "readOnly" true)))) | nindent 10 }} +
          (k.hooked
          ? (has(k.container.lifecycle) ? [] : [JSONPatch{op: 'add', path: {{ $path }} + '/lifecycle', value: {}}]) +
          [JSONPatch{op: 'add', path: {{ $path }} + '/lifecycle/postStart',
          value: {'exec': {'command': ['/run/leasekeeper/leasekeeper', 'shim', '--hook']}}}]
          : ['--', 'shim', '/run/leasekeeper/leasekeeper'].map(word, JSONPatch{op: 'add', path: {{ $path }} + '/command/0', value: word})) +
          (variables.observeOnly == 'true' || !k.container.?livenessProbe.?httpGet.hasValue() ? [] : [
          JSONPatch{op: 'add', path: {{ $path }} + '/livenessProbe/httpGet/path', value: '/livez'},
          JSONPatch{op: 'add', path: {{ $path }} + '/livenessProbe/httpGet/port', value: k.port},
          JSONPatch{op: 'add', path: {{ $path }} + '/livenessProbe/httpGet/host', value: ''},
          JSONPatch{op: 'add', path: {{ $path }} + '/livenessProbe/httpGet/scheme', value: 'HTTP'}]) +
          (variables.observeOnly == 'true' || !k.container.?livenessProbe.?exec.?command.hasValue() ? [] :
          ['--', '--url=http://127.0.0.1:' + string(k.port) + '/paused', 'probe', '/run/leasekeeper/leasekeeper'].map(word,
          JSONPatch{op: 'add', path: {{ $path }} + '/livenessProbe/exec/command/0', value: word}))
          {{- /* 1.34 does not admit flatten(). */}}
          )].map(all, []{{ range until 8 }} + (size(all) > {{ . }} ? all[{{ . }}] : []){{ end }})[0]
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata: {{- include "leasekeeper.clusterMetadata" . | nindent 2 }}
spec:
  policyName: {{ include "leasekeeper.clusterName" . | quote }}
{{- end }}

{{- define "leasekeeper.injectedKeeper" }}
name: =k.name
image: {{ include "leasekeeper.image" .Values.image | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
restartPolicy: Always
args: >-
  =['run'] + (k.hooked ? ['--hook'] : []) +
  ('leasekeeper.io/lease' in variables.notes ? ['--lease=' + variables.notes['leasekeeper.io/lease']] : []) +
  ['--listen=:' + string(k.port)] +
  (variables.observeOnly == 'true' || !k.container.?livenessProbe.?httpGet.hasValue() ? [] : [k.container.livenessProbe.httpGet].map(get,
  '--liveness-url=' + (get.?scheme.orValue('') == 'HTTPS' ? 'https://' : 'http://') + get.?host.orValue('127.0.0.1') + ':' +
  string(type(get.port) == int ? get.port : k.container.ports.filter(p, p.?name.orValue('') == get.port)[0].containerPort) +
  (get.?path.orValue('').startsWith('/') ? '' : '/') + get.?path.orValue(''))) +
  ('leasekeeper.io/max-outage' in variables.notes ? ['--max-outage=' + variables.notes['leasekeeper.io/max-outage']] : []) +
  ['--mode=proxy'] +
  (variables.observeOnly == '' ? [] : [variables.observeOnly == 'true' ? '--observe-only' : '--observe-only=false']) +
  ['--proxy-listen=127.0.0.1:' + string(k.port + 1)] + (k.hooked ? [] : ['--restart=never']) +
  ['--share=/run/leasekeeper',
  '--stop-timeout=' + string([int(variables.spec.?terminationGracePeriodSeconds.orValue(30)) - 2, 1].max()) + 's']
env: >-
  =[['POD_NAME', 'metadata.name'], ['POD_NAMESPACE', 'metadata.namespace'], ['POD_UID', 'metadata.uid'], ['POD_IP', 'status.podIP']].map(pair,
  dyn({'name': dyn(pair[0]), 'valueFrom': dyn({'fieldRef': {'fieldPath': pair[1]}})})) +
  k.container.?env.orValue([]).filter(e, e.name in variables.routeVariables)
envFrom: =k.container.?envFrom.orValue([])
ports: [{name: =k.name, containerPort: =k.port}]
startupProbe:
  exec: {command: [/leasekeeper, probe, "='--url=http://127.0.0.1:' + string(k.port) + '/healthz'"]}
  periodSeconds: 1
  timeoutSeconds: 5
  failureThreshold: 60
livenessProbe: {httpGet: {path: /healthz, port: =k.port}, timeoutSeconds: 5}
volumeMounts:
  - {name: =k.name, mountPath: /run/leasekeeper}
  - name: "=k.container.volumeMounts.filter(m, m.mountPath == '/var/run/secrets/kubernetes.io/serviceaccount')[0].name"
    mountPath: /var/run/secrets/kubernetes.io/serviceaccount
    readOnly: true
securityContext: {{ toJson .Values.sidecar.securityContext }}
{{- end }}
