# The API server drops nulls, so a manifest must read the same. Of `sso`, which may hold secrets, only a flag passes.
def without_nulls: walk(if type == "object" then with_entries(select(.value != null)) else . end);
def sections: obj | to_entries[] | select(.value | . != null and . != [] and . != {}) | .key;

identity + {
  generation: (generation // 0),
  created: created,
  deleting: deleting,
  annotations: (meta | .annotations | texts | only(annotation_names)),
  expose: (spec | .network | if type == "object" then .expose else . end | if . == null then [] else without_nulls end),
  unhandled: ([spec | (sections | select(. != "network")), (.network | sections | select(. != "expose") | "network." + .)] | sort),
  authservice: any(spec | .sso | objs[]; .enableAuthserviceSelector != null),
  status: (status | {
    phase: (.phase | str),
    observedGeneration: (.observedGeneration | num),
    endpoints: (.endpoints | strs),
    conditions: [.conditions | objs[] | {type, status, reason, message, lastTransitionTime} | map_values(str)],
    foreign: ((keys - ["phase", "observedGeneration", "endpoints", "conditions"]) != [])
  })
}
