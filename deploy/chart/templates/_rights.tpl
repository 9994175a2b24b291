{{/* Add one rule. Takes the table, the namespaces (none means the whole cluster), a group, resources and verbs. */}}
{{- define "meshhooks.grant" -}}
{{- $table := index . 0 -}}
{{- $rule := dict "apiGroups" (list (index . 2)) "resources" (splitList " " (index . 3)) "verbs" (splitList " " (index . 4)) -}}
{{- range index . 1 | compact | default (list "*") -}}
  {{- $_ := set $table . (append (get $table . | default list) $rule | uniq) -}}
{{- end -}}
{{- end -}}

{{/*
The further kinds that expose_packages may write. What the installed settings switch on keeps its rights for one
more upgrade, so that the hook can clear it away. Where `lookup` gives nothing, as in Argo CD, rbac.clearAway does that.
*/}}
{{- define "meshhooks.ownedKinds" -}}
{{- $all := .Values.rbac.clearAway -}}
{{- $kinds := dict "networkPolicies" $all "authorizationPolicies" $all "monitors" $all "gatewayApi" $all -}}
{{- $installed := lookup "v1" "ConfigMap" .Release.Namespace (include "meshhooks.name" .) | default dict | dig "data" "settings.json" "{}" -}}
{{- range list (include "meshhooks.settings" .) $installed -}}
  {{- $packages := (fromJson .).packages | default dict -}}
  {{- $policies := $packages.policies | default dict -}}
  {{- range $layer := list "networkPolicies" "authorizationPolicies" -}}
    {{- if and $policies.enabled (dig $layer true $policies) }}{{ $_ := set $kinds $layer true }}{{ end -}}
  {{- end -}}
  {{- range $packages.gateways | default dict -}}
    {{- if and . (or (hasKey . "kubernetesGateway") (ne (.api | default "istio") "istio")) }}{{ $_ := set $kinds "gatewayApi" true }}{{ end -}}
  {{- end -}}
  {{- if ($packages.monitors | default dict).enabled }}{{ $_ := set $kinds "monitors" true }}{{ end -}}
{{- end -}}
{{- toJson $kinds -}}
{{- end -}}

{{/* The rules by namespace, where `*` is the whole cluster. A test holds this to lib/meshhooks/cli/rights.py. */}}
{{- define "meshhooks.rights" -}}
{{- $hooks := include "meshhooks.hooks" . | fromJson -}}
{{- $narrow := .Values.rbac.istioNamespacesOnly -}}
{{- $table := dict -}}
{{- include "meshhooks.grant" (list $table (list .Release.Namespace) "" "configmaps" "list watch") -}}

{{- with $hooks.stop_sidecars -}}
  {{- $in := .namespaces.include -}}
  {{- include "meshhooks.grant" (list $table $in "" "pods" "list watch") -}}
  {{- if not .dryRun -}}
    {{- include "meshhooks.grant" (list $table $in "batch" "jobs" "get") -}}
    {{- include "meshhooks.grant" (list $table $in "" "pods" "get patch") -}}
    {{- include "meshhooks.grant" (list $table $in "" "events" "create") -}}
    {{- if or (has "exec" .methods) (has "signal" .methods) -}}
      {{- include "meshhooks.grant" (list $table $in "" "pods/exec" "get create") -}}
    {{- end -}}
    {{- if has "http" .methods -}}
      {{- include "meshhooks.grant" (list $table $in "" "pods/portforward" "get create") -}}
    {{- end -}}
    {{- if has "ephemeral" .methods -}}
      {{- include "meshhooks.grant" (list $table $in "" "pods/ephemeralcontainers" "patch") -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- with $punch := $hooks.punch_operator -}}
  {{- $builtIn := ($.Files.Get "files/defaults.json" | fromJson).punch_operator.defaults.rules -}}
  {{- range $name, $rule := .rules -}}
    {{- if dig "enabled" true $rule -}}
      {{- $exact := or $narrow (not (hasKey $builtIn $name)) -}}
      {{- $resources := ternary (list $rule.namespace) list $exact -}}
      {{- $pods := ternary (list (required (printf "punch rule %s needs podNamespace" $name) $rule.podNamespace)) list $exact -}}
      {{- $group := required (printf "punch rule %s needs apiVersion" $name) $rule.apiVersion | splitList "/" | initial | join "" -}}
      {{- $plural := required (printf "punch rule %s needs plural, for its RBAC rule" $name) $rule.plural -}}
      {{- include "meshhooks.grant" (list $table $resources $group $plural "list watch") -}}
      {{- include "meshhooks.grant" (list $table $pods "" "pods" "list watch") -}}
      {{- if not $punch.dryRun -}}
        {{- include "meshhooks.grant" (list $table $resources $group $plural "get patch") -}}
        {{- include "meshhooks.grant" (list $table $resources "" "events" "create") -}}
        {{- include "meshhooks.grant" (list $table $pods "" "pods" "get delete") -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- with $hooks.expose_packages -}}
  {{- $routes := "virtualservices serviceentries" -}}
  {{- include "meshhooks.grant" (list $table list "uds.dev" "packages" "list watch") -}}
  {{- include "meshhooks.grant" (list $table list "networking.istio.io" $routes "list watch") -}}
  {{- include "meshhooks.grant" (list $table list "networking.istio.io" "gateways" "list watch") -}}
  {{- include "meshhooks.grant" (list $table list "" "services" "list watch") -}}
  {{- if not .dryRun -}}
    {{- include "meshhooks.grant" (list $table list "uds.dev" "packages" "get") -}}
    {{- include "meshhooks.grant" (list $table list "uds.dev" "packages/status" "patch") -}}
    {{- include "meshhooks.grant" (list $table list "networking.istio.io" $routes "get create patch delete") -}}
    {{- include "meshhooks.grant" (list $table list "" "events" "create") -}}
  {{- end -}}
  {{- $verbs := ternary "list watch" "list watch get create patch delete" .dryRun -}}
  {{- $owned := include "meshhooks.ownedKinds" $ | fromJson -}}
  {{- if $owned.gatewayApi -}}
    {{- include "meshhooks.grant" (list $table list "gateway.networking.k8s.io" "httproutes tlsroutes" $verbs) -}}
    {{- include "meshhooks.grant" (list $table list "gateway.networking.k8s.io" "gateways grpcroutes" "list watch") -}}
  {{- end -}}
  {{- if $owned.networkPolicies -}}
    {{- include "meshhooks.grant" (list $table list "networking.k8s.io" "networkpolicies" $verbs) -}}
  {{- end -}}
  {{- if $owned.authorizationPolicies -}}
    {{- include "meshhooks.grant" (list $table list "security.istio.io" "authorizationpolicies" $verbs) -}}
  {{- end -}}
  {{- if $owned.monitors -}}
    {{- include "meshhooks.grant" (list $table list "monitoring.coreos.com" "servicemonitors podmonitors" $verbs) -}}
  {{- end -}}
  {{- if .policies.enabled -}}
    {{- include "meshhooks.grant" (list $table list "" "namespaces" "list watch") -}}
    {{- if not .policies.kubeApiCIDRs -}}
      {{- include "meshhooks.grant" (list $table (list "default") "discovery.k8s.io" "endpointslices" "list watch") -}}
    {{- end -}}
    {{- if not .policies.nodeCIDRs -}}
      {{- include "meshhooks.grant" (list $table list "" "nodes" "list watch") -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- with $hooks.refresh_proxies -}}
  {{- $in := .namespaces.include -}}
  {{- $istio := ternary .istioNamespaces list $narrow -}}
  {{- include "meshhooks.grant" (list $table list "" "namespaces" "list watch") -}}
  {{- include "meshhooks.grant" (list $table list "admissionregistration.k8s.io" "mutatingwebhookconfigurations" "list watch") -}}
  {{- include "meshhooks.grant" (list $table $istio "" "configmaps" "list watch") -}}
  {{- include "meshhooks.grant" (list $table $istio "apps" "deployments" "list watch") -}}
  {{- include "meshhooks.grant" (list $table $in "" "pods" "list watch") -}}
  {{- include "meshhooks.grant" (list $table $in "apps" "replicasets deployments statefulsets daemonsets" "list watch") -}}
  {{- include "meshhooks.grant" (list $table $in "argoproj.io" "rollouts" "list watch") -}}
  {{- include "meshhooks.grant" (list $table list "networking.istio.io" "proxyconfigs" "list watch") -}}
  {{- include "meshhooks.grant" (list $table list "" "nodes" "list watch") -}}
  {{- if and .maxRollouts (not .dryRun) -}}
    {{- include "meshhooks.grant" (list $table $in "apps" "deployments statefulsets daemonsets" "get patch") -}}
    {{- include "meshhooks.grant" (list $table $in "argoproj.io" "rollouts" "get patch") -}}
    {{- include "meshhooks.grant" (list $table $in "" "events" "create") -}}
  {{- end -}}
{{- end -}}
{{- toJson $table -}}
{{- end -}}
