# The hook checks entries against this same schema. The CEL rules have their twins in validation/.
# This is not the whole CRD: validation/crd.py adds allow, serviceMesh and monitor.
# No mapping is pruned, and a comparison keeps its nulls: a typo that the hook never saw would widen or delete a route.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: packages.uds.dev
  annotations:
    # Deleting this definition deletes every Package, and with them every route.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: uds.dev
  scope: Namespaced
  names: {kind: Package, plural: packages, singular: package, shortNames: [pkg]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Resolved, type: string, jsonPath: '.status.conditions[?(@.type=="Resolved")].status'}
        - {name: Endpoints, type: string, jsonPath: .status.endpoints}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: The hosts under which a namespace's Services are reached through Istio gateways.
          x-kubernetes-preserve-unknown-fields: true
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 63
              message: the name must have at most 63 characters, since it becomes a label value
          properties:
            metadata:
              type: object
              properties:
                name: {type: string}
            spec:
              type: object
              description: Sections that the settings do not switch on are kept, and named in the status.
              x-kubernetes-preserve-unknown-fields: true
              properties:
                network:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    expose:
                      type: array
                      maxItems: 200
                      x-kubernetes-validations:
                        - message: two UDP entries have the same gateway and port
                          rule: >-
                            self.all(a, !has(a.protocol) || a.protocol != 'UDP' || !has(a.port) || self.exists_one(b,
                              has(b.protocol) && b.protocol == 'UDP' && has(b.port) && a.port == b.port
                              && (has(a.gateway) ? has(b.gateway) && a.gateway == b.gateway : !has(b.gateway))))
                        - message: two entries for one host both have uptime; keep one
                          rule: >-
                            self.all(a, !has(a.uptime) || !has(a.host) || self.exists_one(b,
                              has(b.uptime) && has(b.host) && a.host == b.host
                              && (has(a.domain) ? has(b.domain) && a.domain == b.domain : !has(b.domain)
                                && (has(a.gateway) ? a.gateway : 'tenant') == (has(b.gateway) ? b.gateway : 'tenant'))))
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                          - message: a UDP entry cannot have host, domain, match, advancedHTTP, uptime or podLabels
                            rule: >-
                              !has(self.protocol) || self.protocol != 'UDP' || !(has(self.host) || has(self.domain)
                              || has(self.match) || has(self.advancedHTTP) || has(self.uptime) || has(self.podLabels))
                          - message: an entry needs a host
                            rule: has(self.host) || has(self.protocol) && self.protocol == 'UDP'
                          - message: an entry needs service and port, unless it has backends, a redirect or a directResponse
                            rule: >-
                              has(self.service) && has(self.port) || !has(self.service) && has(self.backends)
                              || has(self.advancedHTTP)
                              && (has(self.advancedHTTP.redirect) || has(self.advancedHTTP.directResponse))
                          - message: domain is for custom gateways, not for tenant, admin or passthrough
                            rule: >-
                              !has(self.domain)
                              || has(self.gateway) && !(self.gateway in ['tenant', 'admin', 'passthrough'])
                          - message: a passthrough gateway sees no HTTP, so remove advancedHTTP and match
                            rule: >-
                              !has(self.gateway) || self.gateway != 'passthrough'
                              || !(has(self.advancedHTTP) || has(self.match))
                          - message: directResponse cannot go with service, selector, port or targetPort
                            rule: >-
                              !has(self.advancedHTTP) || !has(self.advancedHTTP.directResponse)
                              || !(has(self.service) || has(self.selector) || has(self.port) || has(self.targetPort))
                        properties:
                          host:
                            type: string
                            description: Goes before the domain. A dot alone is the bare domain.
                            title: a host such as app, *.pages or a dot alone
                            maxLength: 200
                            pattern: '^(\.|(\*|[A-Za-z0-9]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?)(\.[A-Za-z0-9]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?)*)$'
                          gateway:
                            type: string
                            description: tenant (the default), admin, passthrough, or a custom gateway.
                            title: a lower-case name such as tenant
                            maxLength: 48
                            pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                          domain:
                            type: string
                            description: For a custom gateway. The settings must allow it.
                            title: a domain such as example.com
                            maxLength: 200
                            pattern: '^[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?(\.[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?)*$'
                          service:
                            type: string
                            title: the name of a Service in this namespace
                            maxLength: 63
                            pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                          port: &port {type: integer, minimum: 1, maximum: 65535}
                          backends:
                            type: array
                            description: In place of service and port. Each has a service, a port and a weight.
                            items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                          description: {type: string, maxLength: 1024, description: Names the VirtualService.}
                          protocol: {type: string, maxLength: 4, enum: [HTTP, UDP]}
                          # These four are for UDS Core's policies and its portal.
                          targetPort: *port
                          selector: &texts {type: object, additionalProperties: {type: string}}
                          podLabels: *texts
                          annotations: *texts
                          uptime:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              checks:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  paths:
                                    type: array
                                    minItems: 1
                                    items: {type: string, title: a path that starts with a slash, pattern: ^/}
                          match: &match
                            type: array
                            maxItems: 100
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                name: {type: string}
                                ignoreUriCase: {type: boolean}
                                uri: &comparison
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  maxProperties: 1
                                  properties:
                                    exact: &compared {type: string, nullable: true}
                                    prefix: *compared
                                    regex: *compared
                                method: *comparison
                                headers: &comparisons {type: object, additionalProperties: *comparison}
                                withoutHeaders: *comparisons
                                queryParams: *comparisons
                          advancedHTTP:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            description: Parts of Istio's HTTPRoute, with the same meaning.
                            x-kubernetes-validations:
                              - message: redirect cannot go with rewrite or directResponse
                                rule: '!has(self.redirect) || !(has(self.rewrite) || has(self.directResponse))'
                              - message: a redirect has port or derivePort, not both
                                rule: '!has(self.redirect) || !(has(self.redirect.port) && has(self.redirect.derivePort))'
                            properties:
                              match: *match
                              weight: {type: integer, description: 'Ignored, with a warning.'}
                              timeout: &duration
                                type: string
                                title: a duration such as 30s
                                maxLength: 32
                                pattern: '^(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+$'
                                x-kubernetes-validations:
                                  - {rule: "duration(self) >= duration('1ms')", message: a duration must be 1ms or more}
                              corsPolicy:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  allowCredentials: {type: boolean}
                                  allowHeaders: &words {type: array, items: {type: string}}
                                  allowMethods: *words
                                  allowOrigin: *words
                                  allowOrigins: {type: array, items: *comparison}
                                  exposeHeaders: *words
                                  maxAge: *duration
                                  unmatchedPreflights: {type: string, enum: [UNSPECIFIED, FORWARD, IGNORE]}
                              directResponse:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                required: [status]
                                properties:
                                  status: {type: integer, minimum: 200, maximum: 599}
                                  body:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                    maxProperties: 1
                                    properties: {string: {type: string}, bytes: {type: string, format: byte}}
                              headers:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  request: &edits
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                    properties: {add: *texts, set: *texts, remove: *words}
                                  response: *edits
                              redirect:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  uri: {type: string}
                                  authority: {type: string}
                                  prefixRewrite: {type: string}
                                  scheme: {type: string}
                                  redirectCode: {type: integer, minimum: 0, maximum: 599}
                                  port: *port
                                  derivePort: {type: string, enum: [FROM_PROTOCOL_DEFAULT, FROM_REQUEST_PORT]}
                              rewrite:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  uri: {type: string}
                                  authority: {type: string}
                                  uriRegexRewrite:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                    properties: {match: {type: string}, rewrite: {type: string}}
                              retries:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  attempts: {type: integer, minimum: 0, maximum: 2147483647}
                                  backoff: *duration
                                  perTryTimeout: *duration
                                  retryOn: {type: string}
                                  retryIgnorePreviousHosts: {type: boolean}
                                  retryRemoteLocalities: {type: boolean}
            status:
              type: object
              properties:
                phase: {type: string, description: 'Pending, Ready or Failed.'}
                observedGeneration: {type: integer}
                endpoints: {type: array, items: {type: string}}
                claims:
                  type: array
                  description: The entries whose hosts it holds against other Packages, as GATEWAY/HOST.
                  items: {type: string}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer}
                      lastTransitionTime: {type: string, format: date-time}
