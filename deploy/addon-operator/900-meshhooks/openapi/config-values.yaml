# From `make generate`.
description: meshhooks settings
type: object
additionalProperties: false
properties:
  dryRun:
    description: Decide, log and report, but change nothing.
    type: boolean
  sidecars:
    type: object
    additionalProperties: false
    properties:
      enabled:
        type: boolean
        description: Stop the sidecars of finished Job pods.
      dryRun:
        description: Overrides the top-level `dryRun` for this hook.
        type: boolean
      maxActsPerRun:
        type: integer
        minimum: 1
        description: The most pods whose sidecars are stopped in one run. The rest wait for the next.
      concurrency:
        description: How many objects a run works on at once.
        type: integer
        minimum: 1
        maximum: 256
      callTimeoutSeconds:
        description: The deadline of one call to the API server, handshake included. The retry of a dry run that got no answer may take longer.
        type: integer
        minimum: 1
        maximum: 9
      deadlineSeconds:
        description: The deadline of all the calls of one run.
        type: integer
        minimum: 3
        maximum: 10
      namespaces:
        type: object
        additionalProperties: false
        properties:
          include:
            description: Only these namespaces. Empty means all.
            type: array
            items:
              type: string
              pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
              title: a lower-case name such as istio-system
          exclude:
            description: Never these namespaces.
            type: array
            items:
              type: string
              pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
              title: a lower-case name such as istio-system
      methods:
        description: 'The methods that may be used: `exec`, `http`, `signal`, `ephemeral`.'
        type: array
        items:
          type: string
          enum:
          - exec
          - http
          - signal
          - ephemeral
      ephemeralImage:
        description: An image with `kill`, for the `ephemeral` method.
        type: string
        minLength: 1
      maxAttempts:
        description: Attempts for each sidecar before giving up.
        type: integer
        minimum: 1
      retrySeconds:
        description: The wait after the first attempt. It doubles, up to 5 minutes.
        type: integer
        minimum: 1
      flushSeconds:
        description: The longest that a mesh proxy waits for the other sidecars to end.
        type: integer
        minimum: 0
      heldSeconds:
        description: How long an unknown container may outlive the pod's other work, or a sidecar that should end by itself all the others, before that is a warning.
        type: integer
        minimum: 1
  punch:
    type: object
    additionalProperties: false
    properties:
      enabled:
        type: boolean
        description: Restart operators that are stuck on an error.
      dryRun:
        description: Overrides the top-level `dryRun` for this hook.
        type: boolean
      maxActsPerRun:
        type: integer
        minimum: 1
        description: The most pods deleted in one run. The rest wait for the next.
      concurrency:
        description: How many objects a run works on at once.
        type: integer
        minimum: 1
        maximum: 256
      callTimeoutSeconds:
        description: The deadline of one call to the API server, handshake included. The retry of a dry run that got no answer may take longer.
        type: integer
        minimum: 1
        maximum: 9
      deadlineSeconds:
        description: The deadline of all the calls of one run.
        type: integer
        minimum: 3
        maximum: 10
      backOffSeconds:
        description: The wait after the first restart. It doubles, up to 6 hours.
        type: integer
        minimum: 1
      recoverySeconds:
        description: How long a resource must stay unstuck before its back-off resets.
        type: integer
        minimum: 1
  packages:
    type: object
    additionalProperties: false
    properties:
      enabled:
        type: boolean
        description: Generate mesh resources from Packages.
      dryRun:
        description: Overrides the top-level `dryRun` for this hook.
        type: boolean
      maxActsPerRun:
        type: integer
        minimum: 1
        description: The most objects deleted in one run. The rest wait for the next.
      concurrency:
        description: How many objects a run works on at once.
        type: integer
        minimum: 1
        maximum: 256
      callTimeoutSeconds:
        description: The deadline of one call to the API server, handshake included. The retry of a dry run that got no answer may take longer.
        type: integer
        minimum: 1
        maximum: 9
      deadlineSeconds:
        description: The deadline of all the calls of one run.
        type: integer
        minimum: 3
        maximum: 10
      domain:
        description: The domain under which hosts are exposed.
        type: string
        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
        title: a lower-case domain such as example.com
        maxLength: 200
      adminDomain:
        description: The admin gateway's domain; `admin.` and the domain if not given.
        type: string
        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
        title: a lower-case domain such as example.com
        maxLength: 200
      allowedDomains:
        description: The other domains that an entry may name.
        type: array
        items:
          type: string
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
          title: a lower-case domain such as example.com
          maxLength: 200
      clusterDomain:
        description: The cluster's DNS domain.
        type: string
        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
        title: a lower-case domain such as example.com
        maxLength: 200
      exposeWithoutAuthservice:
        description: Expose Packages that leave their login to Authservice, which meshhooks does not set up.
        type: boolean
      confirm:
        description: Lets a change of these settings take hosts from, or open, more than three Packages. `meshhooks plan` prints the value.
        type: string
        pattern: ^change-[0-9a-f]{10}$
        title: the value that `meshhooks plan` prints, such as change-0123456789
      reservedHosts:
        description: Hosts, or wildcards, that no Package may take or cover with a ServiceEntry.
        type: array
        items:
          type: string
          pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
          title: a lower-case host such as login.example.com or *.corp.example.com
          maxLength: 253
      exportTo:
        type: object
        additionalProperties: false
        properties:
          virtualServices:
            description: The namespaces that see them, beside their gateway's. `.` is the Package's own, and `*` all. Empty leaves it to the mesh's default.
            type: array
            items:
              type: string
              pattern: ^(\*|\.|[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)$
              title: a namespace, `.` for the Package's own, or `*` for all
          serviceEntries:
            description: The namespaces whose calls to a public name stay in the cluster, written likewise.
            type: array
            items:
              type: string
              pattern: ^(\*|\.|[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)$
              title: a namespace, `.` for the Package's own, or `*` for all
      listedGatewaysOnly:
        description: Refuse a Package that uses a gateway which `gateways` does not list.
        type: boolean
      gateways:
        description: Gateways that depart from UDS Core's conventions, by name.
        type: object
        additionalProperties:
          type: object
          additionalProperties: false
          properties:
            namespace:
              description: '`istio-NAME-gateway` if not given.'
              type: string
              pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
              title: a lower-case name such as istio-system
            name:
              description: Of the Gateway object; `NAME-gateway` if not given.
              type: string
              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
              title: the name of a Gateway object
              maxLength: 200
            service:
              description: Its Service; `NAME-ingressgateway` if not given.
              type: string
              pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
              title: a lower-case name such as istio-system
            domain:
              description: '`domain` if not given, or `adminDomain` for the gateway `admin`.'
              type: string
              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
              title: a lower-case domain such as example.com
              maxLength: 200
            passthrough:
              description: It routes TLS by SNI. If not given, true only for the gateway `passthrough`.
              type: boolean
            allowedNamespaces:
              description: The namespaces whose Packages may use it; all if not given.
              type: array
              items:
                type: string
                pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                title: a lower-case name such as istio-system
            serviceEntry:
              type: object
              additionalProperties: false
              properties:
                enabled:
                  description: False gives its hosts no ServiceEntry.
                  type: boolean
                port:
                  description: The port that callers in the mesh use, and that its Service has; 443 if not given.
                  type: integer
                  minimum: 1
                  maximum: 65535
                protocol:
                  description: '`HTTPS` or `HTTP`. If not given, `HTTP` only on port 80.'
                  type: string
                  enum:
                  - HTTPS
                  - HTTP
            podLabels:
              description: 'For policies: the labels of its pods. If not given, `app` with the name of its Service.'
              type: object
              propertyNames:
                type: string
                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                maxLength: 253
                title: a label's key such as app.kubernetes.io/name
              additionalProperties:
                type: string
                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                title: a label's value such as helm-test
              minProperties: 1
            serviceAccount:
              description: 'For policies: the account of its pods. If not given, the name of its Service.'
              type: string
              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
              title: a service account's name
      egress:
        type: object
        additionalProperties: false
        properties:
          waypoint:
            type: object
            additionalProperties: false
            required:
            - namespace
            - name
            properties:
              namespace:
                description: Where the egress waypoint is. It is the way out for ambient pods.
                type: string
                pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                title: a lower-case name such as istio-system
              name:
                description: Its Gateway.
                type: string
                pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                title: a lower-case name such as istio-system
          gateway:
            type: object
            additionalProperties: false
            required:
            - namespace
            - name
            properties:
              namespace:
                description: Where the egress gateway is. It is the way out for sidecars.
                type: string
                pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                title: a lower-case name such as istio-system
              name:
                description: Its Service.
                type: string
                pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                title: a lower-case name such as istio-system
              podLabels:
                description: 'Its pods. If not given, `app: NAME`.'
                type: object
                propertyNames:
                  type: string
                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                  maxLength: 253
                  title: a label's key such as app.kubernetes.io/name
                additionalProperties:
                  type: string
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                  title: a label's value such as helm-test
                minProperties: 1
              port:
                description: The one port of its Service that all hosts use. If not given, 443.
                type: integer
                minimum: 1
                maximum: 65535
              targetPort:
                description: Where that leads. If not given, the same number.
                type: integer
                minimum: 1
                maximum: 65535
          allowedHosts:
            description: The only names that a `remoteHost` may have, such as `*.example.com`. Empty means any.
            type: array
            items:
              type: string
              pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
              title: a lower-case host such as login.example.com or *.corp.example.com
              maxLength: 253
          clusterCIDRs:
            description: 'More ranges that no remote host may lead to: those of the cluster that are public, or within `extraCIDRs`.'
            type: array
            items:
              type: string
          extraCIDRs:
            description: Ranges that a remote host may lead to, beside the public IPv4 addresses.
            type: array
            items:
              type: string
  proxies:
    type: object
    additionalProperties: false
    properties:
      enabled:
        type: boolean
        description: Report stale proxies, and roll the workloads that opt in.
      dryRun:
        description: Overrides the top-level `dryRun` for this hook.
        type: boolean
      maxActsPerRun:
        type: integer
        minimum: 1
        description: The most rollouts started in one run. The rest wait for the next.
      concurrency:
        description: How many objects a run works on at once.
        type: integer
        minimum: 1
        maximum: 256
      callTimeoutSeconds:
        description: The deadline of one call to the API server, handshake included. The retry of a dry run that got no answer may take longer.
        type: integer
        minimum: 1
        maximum: 9
      deadlineSeconds:
        description: The deadline of all the calls of one run.
        type: integer
        minimum: 3
        maximum: 10
      namespaces:
        type: object
        additionalProperties: false
        properties:
          include:
            description: Only these namespaces. Empty means all.
            type: array
            items:
              type: string
              pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
              title: a lower-case name such as istio-system
          exclude:
            description: Never these namespaces.
            type: array
            items:
              type: string
              pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
              title: a lower-case name such as istio-system
      maxRollouts:
        description: The most rollouts under way at once. With 0 the hook only reports, and needs no write verb.
        type: integer
        minimum: 0
      minStaleSeconds:
        description: How long a workload must have been seen stale before it is rolled.
        type: integer
        minimum: 0
      rolloutTimeoutSeconds:
        description: When an unfinished rollout is reported.
        type: integer
        minimum: 1
      soakSeconds:
        description: How long a wave is watched after its last rollout, before the next may start. With 0 nothing is watched.
        type: integer
        minimum: 0
      retiredRegistries:
        description: Registries that no proxy should come from, each with or without a path.
        type: array
        items:
          type: string
          pattern: ^[^\s/@]+(/[^\s/:@]+)*/?$
          title: a registry such as gcr.io/istio-release, with no scheme
      rollForMode:
        description: Also roll a classic proxy that would now be a native sidecar, and the reverse.
        type: boolean
      rollIntoAmbient:
        description: Also roll a sidecar that is left over where a new pod would be in ambient, unless `meshhooks ambient` finds that it would open or close something.
        type: boolean
      timeZone:
        description: Of the windows.
        type: string
      windows:
        description: When a rollout may start. Empty means at any time.
        type: array
        items:
          type: object
          additionalProperties: false
          properties:
            days:
              description: The days on which it opens, `Mon` to `Sun`; all if not given.
              type: array
              items:
                type: string
                enum:
                - Mon
                - Tue
                - Wed
                - Thu
                - Fri
                - Sat
                - Sun
              minItems: 1
            start:
              description: When it opens.
              type: string
              pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
              title: a time such as 22:00
            end:
              description: When it closes; on the next day unless this is after `start`.
              type: string
              pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
              title: a time such as 22:00
          required:
          - start
          - end
