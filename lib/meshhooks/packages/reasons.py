"""The reasons that its findings can have."""

from meshhooks import Effects, Reasons


class EffectKind(Effects):
    lost = "Hosts lost", "red"
    gained = "Hosts gained", "green"
    moved = "Hosts that change hands or gateways", "yellow"
    closed = "Connections closed", "red", "lost"
    opened = "Connections opened", "green"


class Reason(Reasons):
    AccountIgnored = (
        "warning",
        "An egress rule names a service account, but egress goes by labels.",
        "Remove the account.",
    )
    AccountMatchesNothing = (
        "warning",
        "A rule admits an account that is misspelt, missing, or not that of its callers. "
        "Only previews give this.",
        "Correct `remoteServiceAccount`.",
    )
    AddressUnknown = (
        "warning",
        "No address is known for `KubeAPI` or `KubeNodes`, so the rule opens nothing new.",
        "Set `packages.policies.kubeApiCIDRs` or `nodeCIDRs`.",
    )
    AuthserviceNotHandled = (
        "error",
        "The Package asks for a login, and its gateway gives none. A host that has an earlier "
        "login gets no new rule, and any other is withdrawn.",
        "Set `packages.gateways.NAME.login`. Or protect it another way, then set "
        "`packages.exposeWithoutAuthservice`.",
    )
    AwaitingGateway = "info", "A Gateway of Gateway API has not judged the route yet."
    BackendDiffers = (
        "warning",
        "An `expose` entry opens other pods, or another port, than its Service leads to. "
        "Only previews give this.",
        "Correct or remove its `selector` or `targetPort`.",
    )
    BackendNotFound = (
        "warning",
        "An entry's Service does not exist, or lacks the port.",
        "Create it, or correct the entry.",
    )
    BackendNotOpen = (
        "info",
        "A route waits until the policies let its gateway reach the new backend.",
    )
    BackendNotSelected = (
        "warning",
        "It is not known which pods serve an entry, so nothing new is opened.",
        "Give the entry a `selector`.",
    )
    CallNotAdmitted = (
        "warning",
        "A Package may call pods whose own Package does not let it in. Only previews give this.",
        "Add an ingress rule to the other Package.",
    )
    CallersNotToldApart = (
        "warning",
        "A rule for labels in any namespace leaves out callers whom another rule lets reach the "
        "same pods.",
        "Name the callers' namespace or account.",
    )
    ChangeNotConfirmed = (
        "error",
        "The settings alone would take hosts from, or open, more than three Packages. They keep "
        "what they have.",
        "Correct the settings, or add the line that the message gives.",
        "settings",
    )
    DenyWaiting = (
        "warning",
        "A write is refused, and the Package's default deny must follow it, so some pods are open.",
        "End the refusal.",
    )
    DomainMismatch = (
        "error",
        "Adopting an object of UDS Core would change its host.",
        "Set `packages.domain` and `packages.adminDomain` to what UDS Core used.",
    )
    DomainNotAllowed = (
        "error",
        "An entry names a domain that the settings do not allow.",
        "Use another, or add it to `packages.allowedDomains`.",
    )
    EgressLeftBehind = (
        "warning",
        "Egress is off, but the hook may not see the objects that it wrote.",
        "Set the chart's `rbac.clearAway` until they are gone.",
    )
    EgressUnavailable = (
        "warning",
        "A `remoteHost` is not served: policies are off, or its mode has no usable way out.",
        "Follow the message, and run `meshhooks doctor`.",
    )
    EgressWriteRefused = (
        "error",
        "The API server refused a shared object of one of its remote hosts.",
        "Have the refusal ended, or remove the entry.",
    )
    GatewayApiMissing = (
        "error",
        "The CRD of HTTPRoute or of TLSRoute is missing at `v1`, or the hook may not watch them.",
        "Install them, or grant the rights.",
    )
    GatewayInNamespace = (
        "error",
        "A gateway runs in the Package's namespace, and policies would cut it off.",
        "Move one of the two, or leave that namespace out.",
    )
    GatewayNotAllowed = (
        "error",
        "The Package's namespace may not use this gateway.",
        "Use another, or change `packages.gateways`.",
    )
    GatewayNotFound = (
        "warning",
        "The Gateway object does not exist, so the host gets no request.",
        "Create it, or name the right one in `packages.gateways`.",
    )
    HostAlsoRouted = (
        "warning",
        "A hand-written route in the same namespace serves this host too.",
        "Delete it, or annotate it with `meshhooks.dev/adopt-by`.",
    )
    HostConflict = (
        "error",
        "Another Package, a hand-written object or another's listener holds this host.",
        "Use another host, or have its owner free or share it.",
    )
    HostContested = (
        "warning",
        "The Package holds this host, but an object of someone else names it too.",
        "Ask its owner to remove it.",
    )
    HostNotAdmitted = (
        "warning",
        "No server or listener of the Gateway takes this host from this namespace.",
        "Use a host that it lists, or add this one to it.",
    )
    HostRepeatsDomain = (
        "warning",
        "The `host` already ends in the domain, which is added again.",
        "Write only the part before the domain.",
    )
    HostReserved = "error", "The host is in `packages.reservedHosts`.", "Use another host."
    HostUnderWildcard = (
        "warning",
        "The host takes requests from another namespace's wildcard.",
        "Check that this is meant.",
    )
    InvalidMonitors = (
        "error",
        "The `monitor` section is invalid, so the monitors and their open ports stay as they are.",
        "Correct the field that the message names.",
    )
    InvalidPackage = (
        "error",
        "An entry is invalid, so the Package keeps its last good objects.",
        "Correct the field that the message names.",
    )
    InvalidPolicies = (
        "error",
        "A section that the policies read is invalid, so they stay as they are.",
        "Correct the field that the message names.",
    )
    IstioMissing = "warning", "Istio's CRDs are not installed.", "Install Istio.", "unfinished"
    IstiodNotReachable = (
        "warning",
        "A workload has a sidecar, and the mode `ambient` gives it no way to istiod. "
        "Only previews give this.",
        "Set `serviceMesh.mode` to `sidecar`, or do without the sidecar.",
    )
    JobNotMentioned = (
        "info",
        "No rule selects the pods of a Job or a CronJob. Only previews give this.",
        "If it calls anything, give it an `allow` entry.",
    )
    LoginNotPossible = (
        "error",
        "The gateway's login cannot protect this host, so it is withheld.",
        "Remove the cause that the message names.",
    )
    LoginUnknown = (
        "warning",
        "The Package asks for a login, and the hook may not see whether there is one.",
        "Grant `list` and `watch` on AuthorizationPolicies.",
    )
    MatchReplaced = (
        "warning",
        "An entry has both `match` and `advancedHTTP.match`, and the first wins.",
        "Keep one.",
    )
    MeshModeDiffers = (
        "warning",
        "The labels of the namespace, or of a pod in it, disagree with `serviceMesh.mode`.",
        "Set the mode, or change the labels in the order that the message gives.",
    )
    MonitorKindMissing = (
        "warning",
        "The Prometheus operator's CRDs are missing, or the hook may not watch them.",
        "Install them, or switch `packages.monitors` off.",
    )
    MonitorPortDiffers = (
        "warning",
        "A monitor's `targetPort` is not the port to which its Service leads.",
        "Correct `targetPort`.",
    )
    MonitorsLeftBehind = (
        "warning",
        "Monitors are off, and the hook may no longer see those that it wrote.",
        "Set the chart's `rbac.clearAway` for one upgrade.",
    )
    MoveWaiting = "info", "A host keeps its old route until the other API serves it."
    NamespaceLeftOpen = (
        "error",
        "An allow-all policy from before an upgrade cannot go without shutting callers out.",
        "Mend or unpause the namespace's Packages.",
    )
    NamespaceNotReady = (
        "info",
        "The Package's own policies are stored, but others in its namespace are not as asked.",
    )
    NoMatchSeen = (
        "info",
        "Nothing that was read matches a selector or an account. Only previews give this.",
        "Correct it, unless something else makes those pods.",
    )
    NotAdopted = (
        "warning",
        "An object of the Package is not wanted, but meshhooks neither wrote nor adopted it.",
        "Delete it by hand.",
    )
    NotExpressible = (
        "error",
        "Gateway API cannot say what a field says, so the host keeps what it has.",
        "Change the field, or keep that gateway on Istio's API.",
    )
    NotHandled = (
        "warning",
        "A part of the Package, such as `sso`, is not in force.",
        "Provide it another way, or correct its spelling.",
    )
    PackagePaused = "info", "Its spec is not acted on.", "Remove `meshhooks.dev/paused` to resume."
    PoliciesHeld = (
        "error",
        "Another Package in the namespace is invalid, paused or released, and the first policy "
        "would shut its callers out.",
        "Mend or delete that Package.",
    )
    PoliciesLeftBehind = (
        "warning",
        "Policies are off, but stay: the hook may no longer see them, or another Package beside "
        "them is paused.",
        "Set the chart's `rbac.clearAway` for one upgrade, or end that pause.",
    )
    PolicyKindMissing = (
        "error",
        "A kind of policy is not installed, or the hook may not watch it.",
        "Mend that, or switch the layer off.",
    )
    PolicyLayerOff = (
        "warning",
        "One of the two layers of policy is off. The message says what is then open.",
        "Switch it on, or accept that.",
    )
    PolicyNotAdopted = (
        "warning",
        "A policy of UDS Core matches no rule that is handled here, or one with our name has no "
        "owner. It stays in force.",
        "Delete it once you no longer need it.",
    )
    PreflightsNotForwarded = (
        "warning",
        "On Gateway API the gateway answers the preflights of other origins itself.",
        "Write `unmatchedPreflights: IGNORE`.",
    )
    Recovering = "info", "What made the Package fail is gone. This is only an Event."
    RemoteHostCaptured = (
        "warning",
        "In ambient, pods with a rule for addresses also call their namespace's remote hosts "
        "through the waypoint.",
        "If they call the same hosts, give them an entry, or switch off their DNS capture.",
    )
    RemoteHostContested = (
        "warning",
        "A hand-written ServiceEntry or VirtualService may lead the sidecars past the gateway.",
        "Remove it, or narrow its `exportTo`.",
    )
    RemoteHostRefused = (
        "error",
        "An entry's `remoteHost` cannot be given. The other entries are in force.",
        "Follow the message.",
    )
    RemoteHostShared = (
        "warning",
        "Pods that have other remote hosts can call this one too, since the proxy sees no labels.",
        "Give the entry a `serviceAccount`.",
    )
    RootNamespace = (
        "error",
        "A policy in Istio's root namespace would bind the whole mesh, so none is written.",
        "Move the Package, or leave that namespace out.",
    )
    RouteNotAccepted = (
        "warning",
        "A Gateway of Gateway API refuses the route.",
        "Mend the cause in the message, such as the listener's `allowedRoutes`.",
    )
    RouteRejected = (
        "error",
        "A stored route has a value that Envoy rejects, which freezes its whole gateway.",
        "Fix the Package, or delete that route.",
    )
    SelectorMatchesNothing = (
        "warning",
        "A selector matches no workload, and seems meant for one that is there. "
        "Only previews give this.",
        "Correct the selector, or the workload's labels.",
    )
    ServiceEntryLacksPort = (
        "info",
        "A host's ServiceEntry lacks a port of its gateway, so ztunnel resets calls to that.",
        "If pods in ambient mode need the port, switch off that gateway's ServiceEntries.",
    )
    ServiceEntryNotConfined = (
        "warning",
        "ztunnel ignores `exportTo`, so every ambient namespace's calls go to the gateway.",
        "Allow those callers the gateway, or switch off its ServiceEntries.",
    )
    ServiceEntryOmitted = "info", "A wildcard covers a reserved host, so it gets no ServiceEntry."
    ServicePortInRule = (
        "warning",
        "An `allow` entry names a Service's port, which leads to another port of the pod. "
        "Only previews give this.",
        "Write the pod's port.",
    )
    StoredDifferently = "info", "The API server adds or prunes fields of an object that we write."
    ShutAtWaypoint = (
        "warning",
        "A waypoint cannot enforce a rule, so the rule admits no call that passes it.",
        "Name the callers by account, and select the pods as their Service does.",
    )
    StricterPolicy = (
        "error",
        "A rule would let callers past a hand-written ALLOW policy that demands more of them.",
        "Make that policy a DENY, or narrow the entry.",
    )
    TakeOverRefused = (
        "error",
        "The route to adopt serves other hosts or gateways too.",
        "Split it first.",
    )
    TargetPortUnknown = (
        "warning",
        "The Service leads to a named port, and no running pod shows its number. Nothing new is "
        "opened.",
        "Wait for a pod, or give the entry a `targetPort`.",
    )
    UnreachableRule = (
        "warning",
        "Other rules for the host take all of this entry's requests.",
        "Narrow those, or remove it.",
    )
    ValidationWaiting = "info", "Its namespace has more new specs than one run checks."
    WaypointInUse = (
        "error",
        "Callers cannot be judged at a waypoint of the namespace, so policies would refuse the "
        "calls that pass it.",
        "Have it serve Services alone, or leave that namespace out.",
    )
    WaypointShared = (
        "warning",
        "Its pods admit a waypoint through which other namespaces can route calls of their own.",
        "Trust those namespaces, or use a waypoint of its own.",
    )
    WeightDropped = (
        "warning",
        "`advancedHTTP.weight` has no effect.",
        "Remove it. To split traffic, use `backends`.",
    )
    WildcardServiceEntry = (
        "warning",
        "Sidecars send every name under the wildcard to the gateway, and ztunnel sends none.",
        "Add names that are served elsewhere to `packages.reservedHosts`.",
    )
    WorkloadNotMentioned = (
        "warning",
        "No rule selects a workload, so the default deny cuts it off. Only previews give this.",
        "Give it an `allow` entry.",
    )


# The warnings that stay out of a status, so that a preview writes the same one as a run.
ONLY_IN_PREVIEWS = {
    Reason.AccountMatchesNothing.name,
    Reason.BackendDiffers.name,
    Reason.CallNotAdmitted.name,
    Reason.IstiodNotReachable.name,
    Reason.SelectorMatchesNothing.name,
    Reason.ServicePortInRule.name,
    Reason.WorkloadNotMentioned.name,
}
