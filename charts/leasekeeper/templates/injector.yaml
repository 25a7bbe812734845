{{- /*
The policy behind the label. It gives the pod that src/inject/proxy_mode.cpp gives, and a test holds the two together.
_label.tpl has its longer expressions.
*/}}
{{- if .Values.injector.enabled }}
{{- $version := "" }}
{{- range list "v1beta1" "v1" }}
{{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}{{ $version = . }}{{ end }}
{{- end }}
{{- if not $version }}
{{- fail "injector.enabled needs MutatingAdmissionPolicy, which this API server does not serve. It is on from Kubernetes 1.36. On 1.34 and 1.35, start kube-apiserver with --feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true. For `helm template`, give --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy. Or use `leasekeeper inject`, and fleet.enabled here." }}
{{- end }}
{{- $table := .Files.Get "annotations.yaml" | fromYaml }}
{{- $patterns := dict }}
{{- range $name, $kind := merge dict $table.flags $table.pod }}
{{- $_ := set $patterns $name (printf "^(%s)\\n?$" (get $table.kinds $kind | default $kind)) }}
{{- end }}
{{- $switches := list }}
{{- range $name, $kind := $table.flags }}{{ if eq $kind "switch" }}{{ $switches = append $switches $name }}{{ end }}{{ end }}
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
    - {name: everyContainer, expression: "variables.spec.containers + variables.spec.?initContainers.orValue([])"}
    - {name: tokenPath, expression: "'/var/run/secrets/kubernetes.io/serviceaccount'"}

    # The annotations. `given` has the lines of each, by its name without the prefix.
    - name: annotations
      expression: "has(object.metadata.annotations) ? dyn(object.metadata.annotations) : dyn({})"
    - {name: flags, expression: {{ keys $table.flags | sortAlpha | toJson | quote }}}
    - {name: switches, expression: {{ toJson $switches | quote }}}
    - {name: patterns, expression: {{ toJson $patterns | quote }}}
    - name: badAnnotations
      expression: >-
        variables.annotations.filter(key, key.startsWith('leasekeeper.io/') && key != 'leasekeeper.io/skipped' &&
          !(key.substring(15) in variables.patterns &&
            (variables.annotations[key] == '' || variables.annotations[key].matches(variables.patterns[key.substring(15)]))))
    - name: given
      expression: >-
        variables.patterns.transformMap(name, pattern, 'leasekeeper.io/' + name in variables.annotations,
          variables.annotations['leasekeeper.io/' + name].split('\n').filter(line, line != ''))
    - name: value
      expression: variables.given.transformMap(name, lines, size(lines) > 0, lines[0])

    # The containers that get a keeper.
    - name: named
      expression: variables.value.?container.orValue('').split(',').filter(name, name != '')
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
          c.?volumeMounts.orValue([]).exists(m, m.mountPath == variables.tokenPath) &&
          !c.?env.orValue([]).exists(e, e.name == 'KUBECONFIG') &&
          !(c.?command.orValue([]) + c.?args.orValue([])).exists(word, word.matches('^--?kubeconfig(=|$)')),
          i)

    # Each keeper takes two ports.
    - name: firstPort
      expression: >-
        'listen' in variables.value ? int(variables.value.listen.substring(1)) :
        ([4040, 14040].filter(first, !variables.everyContainer.exists(c,
          (c.?ports.orValue([]).map(p, p.containerPort) +
           [c.?startupProbe, c.?livenessProbe, c.?readinessProbe].map(probe,
             probe.?httpGet.or(probe.?tcpSocket).or(probe.?grpc).?port.orValue(0))
          ).exists(port, type(port) == int && port >= first && port < first + 16))) + [24040])[0]
    - name: firstRelayPort
      expression: >-
        'proxy-listen' in variables.value ? int(variables.value['proxy-listen'].split(':')[1]) : variables.firstPort + 1
    - name: mayHook
      expression: >-
        variables.spec.?shareProcessNamespace.orValue(true) && variables.value.?hook.orValue('') != 'false' &&
        !['entrypoint', 'restart-on-log', 'before-start'].exists(name, name in variables.value)
    - name: keepers
      expression: >-
        dyn(variables.indexes.transformList(n, i, {
          'name': dyn(n == 0 ? 'leasekeeper' : 'leasekeeper-' + string(n + 1)),
          'port': dyn(variables.firstPort + 2 * n),
          'relayPort': dyn(variables.firstRelayPort + 2 * n),
          'path': dyn('/spec/containers/' + string(i)),
          'container': dyn(variables.spec.containers[i]),
          'env': dyn(variables.spec.containers[i].?env.orValue([])),
          'hooked': dyn(variables.mayHook && !variables.spec.containers[i].?lifecycle.?postStart.hasValue())}))
    - {name: share, expression: "variables.value.?share.orValue('/run/leasekeeper')"}
    - {name: program, expression: "variables.share + '/leasekeeper'"}
    - name: routeVariables
      expression: "['KUBERNETES_SERVICE_HOST', 'KUBERNETES_SERVICE_PORT', 'HTTPS_PROXY', 'https_proxy', 'NO_PROXY', 'no_proxy']"
    - name: isDataPlane
      expression: >-
        !('mode' in variables.given) &&
        (dyn(object.metadata).?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet') ||
         variables.spec.containers.exists(c, c.?ports.orValue([]).exists(p, p.?hostPort.orValue(0) != 0)))
    - name: mayPause
      expression: >-
        variables.value[?'observe-only'].orValue('') != 'true' &&
        ('on-deadline' in variables.given ? variables.given['on-deadline'] != ['pass'] : !variables.isDataPlane)

    {{- include "leasekeeper.label.resources" . | nindent 4 }}

    - name: whySkipped
      expression: >- {{- include "leasekeeper.label.whySkipped" . | trim | nindent 8 }}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.whySkipped != ''
          ? (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}]) +
          [JSONPatch{op: 'add', path: '/metadata/annotations/leasekeeper.io~1skipped', value: variables.whySkipped}]
          : {{- include "leasekeeper.label.podPatches" . | trim | nindent 10 }} +
          [variables.keepers.map(k, {{- include "leasekeeper.label.containerPatches" . | trim | nindent 10 }}
          {{- /* 1.34 does not admit flatten(). */}}
          )].map(all, []{{ range until 8 }} + (size(all) > {{ . }} ? all[{{ . }}] : []){{ end }})[0]
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata: {{- include "leasekeeper.clusterMetadata" . | nindent 2 }}
spec:
  policyName: {{ include "leasekeeper.clusterName" . | quote }}
{{- end }}
