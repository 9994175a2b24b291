# The API server drops nulls, so a manifest must read the same. Of `sso`, which may hold secrets, only flags and selectors pass.
def without_nulls: walk(if type == "object" then with_entries(select(.value != null)) else . end);
def sections: obj | to_entries[] | select(.value | . != null and . != [] and . != {}) | .key;
def other_keys($known): obj | to_entries[] | select(.value != null) | .key | select([.] - $known != []);
def beside_spec: other_keys(["apiVersion", "kind", "metadata", "spec", "status"]);
def has_external_login: spec | .network | obj | .serviceMesh | obj | .externalAuthorization | . != null and . != false;
def behind_a_login: has_external_login as $all | spec | .sso | objs[] | select($all or .enableAuthserviceSelector != null);
def entries: spec | .network | obj | .expose | arr;

# The paths, within one match, of the conditions that a null leaves out.
def null_conditions:
  obj | . as $match
  | ((("uri", "method") | select($match[.] != null) | [.]),
     (("headers", "withoutHeaders", "queryParams") as $field | $match[$field] | obj | keys[] | [$field, .]))
  | . as $path
  | $match | getpath($path)
  | if . == null then $path
    elif obj != {} and all(.[]; . == null) then $path + [keys[0]]
    else empty end;

# What validation needs to find a typo, beside `expose` itself. It holds paths, and never a value.
def slips:
  {
    keys: [
      (beside_spec | [.]),
      (spec | other_keys(["network", "caBundle", "monitor", "sso"]) | ["spec", .]),
      (spec | .network | other_keys(["expose", "allow", "serviceMesh"]) | ["spec", "network", .])
    ],
    notMappings: [
      (obj | .spec | select(. != null and type != "object") | ["spec"]),
      (spec | .network | select(. != null and type != "object") | ["spec", "network"])
    ],
    strayExpose: (if entries != [] then [] else
      [obj | del(.status) | paths(arr != []) | select(.[-1] == "expose")] end),
    nulls: [
      entries | range(length) as $index | .[$index] | obj
      | (if .match == null then [["advancedHTTP", "match"], (.advancedHTTP | obj | .match)] else [["match"], .match] end) as [$at, $matches]
      | $matches | arr | range(length) as $position
      | [$index] + $at + [$position] + (.[$position] | null_conditions)
    ]
  }
  | with_entries(select(.value != []) | .value |= sort);

identity + {
  generation: (generation // 0),
  created: created,
  deleting: deleting,
  annotations: (meta | .annotations | texts | only(annotation_names)),
  expose: (spec | .network | if type == "object" then .expose else . end | if . == null then [] else without_nulls end),
  unhandled: ([
    (beside_spec + " (outside spec)"),
    (spec | (sections | select(. != "network")), (.network | sections | select(. != "expose") | "network." + .))
  ] | sort),
  authservice: (has_external_login or any(behind_a_login; true)),
  status: (status | {
    phase: (.phase | str),
    observedGeneration: (.observedGeneration | num),
    endpoints: (.endpoints | strs),
    conditions: [.conditions | objs[] | {type, status, reason, message, lastTransitionTime} | map_values(str)],
    foreign: ((keys - ["phase", "observedGeneration", "endpoints", "claims", "conditions"]) != [])
  } + if .claims == null then {} else {claims: (.claims | strs)} end)
}
+ ([(behind_a_login | .enableAuthserviceSelector | texts), (select(has_external_login) | {})] | if . == [] then {} else {logins: unique} end)
+ (if [behind_a_login | .groups | .. | strings] == [] then {} else {groups: true} end)
+ (if deleting then {finalizer: (meta | .finalizers | arr | map(. == finalizer_name) | index(true))} else {} end)
+ (slips | if . == {} then {} else {slips: .} end)
