{{/*
A value as a CEL literal, in which a string that begins with = is an expression. Every part is dyn(), since CEL
wants the items of a literal to have one type.
*/}}
{{- define "leasekeeper.cel" -}}
dyn(
{{- if kindIs "map" . -}}
{ {{- range $key, $value := . }}{{ toJson $key }}: {{ include "leasekeeper.cel" $value }}, {{ end -}} }
{{- else if kindIs "slice" . -}}
[{{ range $index, $item := . }}{{ if $index }}, {{ end }}{{ include "leasekeeper.cel" $item }}{{ end }}]
{{- else if and (kindIs "string" .) (hasPrefix "=" .) -}}
{{ trimPrefix "=" . }}
{{- else -}}
{{ toJson . }}
{{- end -}}
)
{{- end }}

{{/*
Takes an expression for an object, its path, the name of a list in it, and an expression for items. Gives the
JSON patches that append them, one by one, since a list as a patch's value can panic the API server.
*/}}
{{- define "leasekeeper.celAppend" -}}
{{- $path := printf "%s + '/%s" (index . 1) (index . 2) -}}
(has({{ first . }}.{{ index . 2 }}) ? [] : [JSONPatch{op: 'add', path: {{ $path }}', value: []}]) +
{{ last . }}.map(item, JSONPatch{op: 'add', path: {{ $path }}/-', value: item})
{{- end }}

{{/* Takes an expression for a string. Gives one for that string as the kubelet must get it, which expands $(NAME) and turns $$ into $. */}}
{{- define "leasekeeper.celLiteral" -}}
[{{ . }}.split('$')].map(parts, parts.transformList(at, part, (at == 0 ? '' : part.startsWith('(') || (part == '' && at < size(parts) - 1) ? '$$' : '$') + part).join())[0]
{{- end }}
