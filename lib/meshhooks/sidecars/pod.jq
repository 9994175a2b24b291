# Arguments and variables may hold secrets, so only those that the catalogue names get through, and
# only as a switch or a port. "?" stands for any other value, and for one that is set elsewhere.
def plain:
  if test("^(true|false|t|f|enabled|disabled|yes|no|on|off|[0-9]{1,5})?$"; "i") then ascii_downcase
  else (capture(":(?<port>[0-9]{1,5})$").port // "?") end;

# Split on spaces too, since the whole command line may be one argument of a shell.
def flags:
  [(.command, .args) | strs[] | splits("[\\s;&\"']+") | select(. != "")] as $words
  | reduce range($words | length) as $at ({};
      ($words[$at] | split("=")) as $pair
      | ($pair[0] | ltrimstr("-") | ltrimstr("-")) as $name
      | if ($pair[0] | startswith("-")) and any(flag_names[]; . == $name) then
          .[$name] = if ($pair | length) > 1 then $pair[1] | plain
                     else $words[$at + 1] | str | if test("^[0-9]{1,5}$") then . else "true" end end
        else . end);

def variables:
  (if (.envFrom | objs) == [] then {} else reduce env_names[] as $name ({}; .[$name] = "?") end) as $unseen
  | reduce (.env | objs[] | select(.name as $name | any(env_names[]; . == $name))) as $variable ($unseen;
      .[$variable.name] = ($variable | if .valueFrom then "?" else .value | str | plain end));

def rules:
  [.restartPolicyRules | objs[] | .exitCodes | obj | [(.operator | str), (.values | arr | map(numbers))]];

def state:
  (.state | obj) as $state
  | if $state.terminated then {state: "ended", exitCode: ($state.terminated | obj | .exitCode | num)}
    elif $state.running then {state: "running", id: (.containerID | str)}
    else {state: "waiting"} end;

def present: with_entries(select(.value | . != null and . != "" and . != false and . != [] and . != {}));

spec as $spec
| (status | .containerStatuses | objs) as $statuses
| (meta | .annotations | texts) as $annotations
| identity + {
    phase: (status | .phase | str),
    containers: [
      $spec.containers | objs[] | (.name | str) as $name
      | (any(container_names[]; . == $name) or any_name or $annotations["meshhooks.dev/sidecars"] != null) as $candidate
      | {name: $name}
        + ($statuses | map(select(.name == $name))[0] | obj | state)
        + ({restartPolicy: (.restartPolicy | str), rules: rules} | present)
        + if $candidate then {
            image: (.image | str),
            flags: flags,
            env: variables,
            user: ((.securityContext | obj | .runAsUser | num) // ($spec.securityContext | obj | .runAsUser | num)),
            parts: parts([conditions[] | select(.containers == [] or any(.containers[]; . == $name)) | .paths[]])
          } | present else {} end
    ]
  } + ({
    deleting: deleting,
    restartPolicy: ($spec.restartPolicy | str),
    ownedByJob: any(owners[]; .apiVersion == "batch/v1" and .kind == "Job"),
    hostNetwork: ($spec.hostNetwork == true),
    sharedPid: ($spec.shareProcessNamespace == true or $spec.hostPID == true),
    labels: (meta | .labels | texts | only(label_names)),
    annotations: (($annotations | only(annotation_names) | map_values(plain)) + ($annotations | only(own_annotations)))
  } | present)
