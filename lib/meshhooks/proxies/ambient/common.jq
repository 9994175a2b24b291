# A value of another type still says that its field is set.
def words: arr | map(if type == "string" then . else "?" end);
def fields: obj | map_values(words) | with_entries(select(.value != []));

# Whom one of Istio's policies is for: pods by a selector, or a waypoint by its targets.
def policy:
  identity + (spec | {
    selector: (.selector | if . == null then null else obj | .matchLabels | if . == null then "none" else texts end end),
    targets: [(.targetRefs | objs[]), (.targetRef | objects) | {kind: (.kind | str), name: (.name | str)}]
  });

def use_waypoint: {waypoint: labelled("istio.io/use-waypoint"), waypointNamespace: labelled("istio.io/use-waypoint-namespace")};
def port: if type == "number" then . else str end;
