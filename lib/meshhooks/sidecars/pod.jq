# Arguments and variables may hold secrets, so only those that the catalogue names get through, and
# only as a switch or a port. "?" stands for any other value, and for one that is set elsewhere.
def plain:
  if test("^(true|false|t|f|enabled|disabled|yes|no|on|off|[0-9]{1,5})?\\z"; "i") then ascii_downcase
  else (capture(":(?<port>[0-9]{1,5})\\z").port // "?") end;

# A subtraction compares in native code, where `any` would interpret each step.
def among(known): [.] - known == [];

# The whole command line may be one argument of a shell. With a regex, jq would take quadratic time.
def words:
  map(split(" ")[] | split("\n")[] | split("\t")[] | split("\r")[] | split("\f")[]
      | split(";")[] | split("&")[] | split("\"")[] | split("'")[]) - [""];

def flags:
  ((.command | strs) + (.args | strs) | words) as $words
  | reduce (range($words | length) | select($words[.] | startswith("-"))) as $at ({};
      ($words[$at] | split("=")) as $pair
      | ($pair[0] | if startswith("--") then .[2:] else .[1:] end) as $name
      | if $name | among(flag_names) then
          .[$name] = if ($pair | length) > 1 then $pair[1] | plain
                     else $words[$at + 1] | str | if test("^[0-9]{1,5}\\z") then . else "true" end end
        else . end);

def variables:
  (if (.envFrom | objs) == [] then {} else reduce env_names[] as $name ({}; .[$name] = "?") end) as $unseen
  | reduce (.env | objs[] | select(.name | among(env_names))) as $variable ($unseen;
      .[$variable.name] = ($variable | if .valueFrom then "?" else .value | str | plain end));

# What a container runs, where that is not its image's own program with flags. The first argument
# is a subcommand if it is a word or a path, and not a flag, an address or a variable.
def runs:
  ((.command | strs) + (.args | strs)) as $words
  | ($words[0] | str | split("/") | last | str) as $first
  | (if $first | among(programs) then $first elif (.command | strs) == [] then "" else "?" end) as $program
  | ($words[if $program == "" then 0 else 1 end] | str) as $next
  | {
      program: $program,
      subcommand: (if $next | among(subcommands) then $next
                   elif $next | test("^([A-Za-z][A-Za-z0-9_-]*\\z|\\.?/)") then "?" else "" end)
    };

# A rough test, which only saves work: Python does the recognising.
def may_be_sidecar:
  (.name | str) as $name | (.image | str) as $image
  | any_name or ($name | among(container_names))
    or any(name_prefixes[]; . as $prefix | $name | startswith($prefix))
    or any(image_names[]; . as $known | $image | contains($known));

def rules:
  [.restartPolicyRules | objs[] | .exitCodes | obj | [(.operator | str), (.values | arr | map(numbers))]];

def state:
  (.state | obj) as $state
  | if $state.terminated then $state.terminated | obj | {state: "ended", exitCode: (.exitCode | num), since: (.finishedAt | str)}
    elif $state.running then {state: "running", id: (.containerID | str)}
    else {state: "waiting"} end;

# These change often, so they are left out until something has ended and they can matter.
def recent:
  (.lastState | obj | .terminated | obj) as $last
  | {
      unreadySince: (if .ready == false then .state | obj | .running | obj | .startedAt | str else "" end),
      lastExitCode: ($last.exitCode | num),
      lastEnded: ($last.finishedAt | str)
    };

def present:
  . as $all
  | reduce keys[] as $key ({}; if [$all[$key]] - [null, "", false, [], {}] == [] then . else . + {($key): $all[$key]} end);

# Until a container has ended there is nothing to do, so until then neither a status nor a
# deletion changes the result.
def pod:
  spec as $spec
  | (status | .containerStatuses | objs) as $statuses
  | any($statuses[]; .state | obj | .terminated) as $some_ended
  | (meta | .annotations | texts) as $annotations
  | identity + {
      phase: (if $some_ended then status | .phase | str else "" end),
      containers: [
        $spec.containers | objs[] | (.name | str) as $name
        | (if $some_ended then $statuses | map(select(.name == $name))[0] | obj else {} end) as $status
        | {name: $name}
          + (if $some_ended then $status | state else {} end)
          + ({restartPolicy: (.restartPolicy | str), rules: rules} | present)
          + if $annotations["meshhooks.dev/sidecars"] != null or may_be_sidecar then {
              image: (.image | str),
              flags: flags,
              env: variables,
              user: ((.securityContext | obj | .runAsUser | num) // ($spec.securityContext | obj | .runAsUser | num)),
              parts: parts([conditions[] | select(.containers == [] or any(.containers[]; . == $name)) | .paths[]])
            } + runs + (if $some_ended then $status | recent else {} end) | present else {} end
      ]
    } + ({
      deleting: ($some_ended and deleting),
      restartPolicy: ($spec.restartPolicy | str),
      job: (owners | map(select(.apiVersion == "batch/v1" and .kind == "Job"))[0] | if . then [(.name | str), (.uid | str)] else null end),
      owner: (controller | obj | if .kind == "Job" and .apiVersion == "batch/v1" then null else .uid end),
      hostNetwork: ($spec.hostNetwork == true),
      sharedPid: ($spec.shareProcessNamespace == true or $spec.hostPID == true),
      labels: (meta | .labels | texts | only(label_names)),
      annotations: (($annotations | only(annotation_names) | map_values(plain)) + ($annotations | only(own_annotations))),
      parts: parts(pod_paths)
    } | present);
