{{/*
Add rules to a table by namespace, where `*` is the whole cluster. Takes the table, the rules, and a dict that says
which namespaces each name with an @ stands for.
*/}}
{{- define "meshhooks.grant" -}}
{{- $table := index . 0 -}}
{{- $places := index . 2 -}}
{{- range $rule := index . 1 -}}
  {{- $namespaces := $rule.namespaces | default list -}}
  {{- if and $namespaces (hasKey $places (first $namespaces)) }}{{ $namespaces = get $places (first $namespaces) }}{{ end -}}
  {{- range $namespaces | compact | default (list "*") -}}
    {{- $_ := set $table . (append (get $table . | default list) (omit $rule "namespaces") | uniq) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/*
The further kinds that expose_packages may write. What the installed settings switch on keeps its rights for one
more upgrade, so that the hook can clear it away. Where `lookup` gives nothing, as in Argo CD, rbac.clearAway does that.
*/}}
{{- define "meshhooks.ownedKinds" -}}
{{- $all := .Values.rbac.clearAway -}}
{{- $kinds := dict "networkPolicies" $all "authorizationPolicies" $all "monitors" $all "gatewayApi" $all "login" $all "egressGateway" $all -}}
{{- $installed := lookup "v1" "ConfigMap" .Release.Namespace (include "meshhooks.name" .) | default dict | dig "data" "settings.json" "{}" -}}
{{- range list (include "meshhooks.settings" .) $installed -}}
  {{- $packages := (fromJson .).packages | default dict -}}
  {{- $policies := $packages.policies | default dict -}}
  {{- range $layer := list "networkPolicies" "authorizationPolicies" -}}
    {{- if and $policies.enabled (dig $layer true $policies) }}{{ $_ := set $kinds $layer true }}{{ end -}}
  {{- end -}}
  {{- range $packages.gateways | default dict -}}
    {{- if and . (or (hasKey . "kubernetesGateway") (ne (.api | default "istio") "istio")) }}{{ $_ := set $kinds "gatewayApi" true }}{{ end -}}
    {{- if and . .login }}{{ $_ := set $kinds "login" true }}{{ end -}}
  {{- end -}}
  {{- if ($packages.egress | default dict).gateway }}{{ $_ := set $kinds "egressGateway" true }}{{ end -}}
  {{- if ($packages.monitors | default dict).enabled }}{{ $_ := set $kinds "monitors" true }}{{ end -}}
{{- end -}}
{{- toJson $kinds -}}
{{- end -}}

{{/* The rules by namespace. files/rights.json has each feature's, and this says which features are on. */}}
{{- define "meshhooks.rights" -}}
{{- $declared := (.Files.Get "files/rights.json" | fromJson).hooks -}}
{{- $narrow := .Values.rbac.istioNamespacesOnly -}}
{{- $table := dict -}}
{{- $pauses := dict "apiGroups" (list "") "resources" (list "configmaps") "verbs" (list "list" "watch") "namespaces" (list .Release.Namespace) -}}
{{- include "meshhooks.grant" (list $table (prepend (.Values.rbac.extraRules | default list) $pauses) dict) -}}

{{- range $hook, $own := include "meshhooks.hooks" . | fromJson -}}
  {{- $features := get $declared $hook -}}
  {{- $mode := ternary "dryRun" "live" $own.dryRun -}}
  {{- $places := dict "@covered" (dig "namespaces" "include" list $own) "@istio" (ternary ($own.istioNamespaces | default list) list $narrow) -}}
  {{- $on := concat (list "always") ($own.methods | default list) -}}
  {{- if $own.maxRollouts }}{{ $on = append $on "rolls" }}{{ end -}}
  {{- if $own.rollIntoAmbient }}{{ $on = append $on "ambient" }}{{ end -}}
  {{- if and $own.rollIntoAmbient $own.maxRollouts }}{{ $on = append $on "moves" }}{{ end -}}
  {{- if eq $hook "expose_packages" -}}
    {{- range $kind, $isOwned := include "meshhooks.ownedKinds" $ | fromJson }}{{ if $isOwned }}{{ $on = append $on $kind }}{{ end }}{{ end -}}
    {{- with $own.exportTo.serviceEntries }}{{ if not (has "*" .) }}{{ $on = append $on "exportTo" }}{{ end }}{{ end -}}
    {{- if or $own.egress.waypoint $own.egress.gateway }}{{ $on = append $on "egress" }}{{ end -}}
    {{- if $own.policies.enabled -}}
      {{- $on = append $on "policies" -}}
      {{- range list "kubeApiCIDRs" "nodeCIDRs" }}{{ if not (get $own.policies .) }}{{ $on = append $on . }}{{ end }}{{ end -}}
    {{- end -}}
  {{- end -}}
  {{- range $on }}{{ include "meshhooks.grant" (list $table (dig . $mode list $features) $places) }}{{ end -}}

  {{- range $name, $rule := $own.rules -}}
    {{- if dig "enabled" true $rule -}}
      {{- $exact := or $narrow (not (hasKey ($.Files.Get "files/defaults.json" | fromJson).punch_operator.defaults.rules $name)) -}}
      {{- $pods := required (printf "punch rule %s needs podNamespace" $name) $rule.podNamespace -}}
      {{- $group := required (printf "punch rule %s needs apiVersion" $name) $rule.apiVersion | splitList "/" | initial | join "" -}}
      {{- $plural := required (printf "punch rule %s needs plural, for its RBAC rule" $name) $rule.plural -}}
      {{- $rules := get $features.rule $mode | toJson | replace "\"@group\"" (toJson $group) | replace "\"@plural\"" (toJson $plural) | fromJsonArray -}}
      {{- $homes := dict "@resources" (ternary (list $rule.namespace) list $exact) "@pods" (ternary (list $pods) list $exact) -}}
      {{- include "meshhooks.grant" (list $table $rules $homes) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toJson $table -}}
{{- end -}}
