# What the pod serves: "" where it is not told, and null where we cannot know.
def serves:
  if pairing.podLabel then meta | .labels | texts | .[pairing.podLabel] // (if pairing.emptyServesAll then "" else null end)
  elif pairing.podEnv then
    [spec | .containers | objs[] | .env | objs[] | select(.name == pairing.podEnv)][-1] | obj
    | if .valueFrom then null else .value | str end
  else "" end;

identity + {
  serves: serves,
  phase: (status | .phase | str),
  created: created,
  deleting: deleting,
  owned: (owners != []),
  sail: (labelled("control-plane") == "sail-operator"
    or labelled("app.kubernetes.io/created-by") == "sailoperator"
    or labelled("app.kubernetes.io/part-of") == "sailoperator")
}
