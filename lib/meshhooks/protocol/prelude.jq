# Every filter starts with these. They give each value its expected type, whatever the object holds,
# because one jq error blocks the whole runtime. They run often, and `map`, `select` and `all` are slower.
def obj: if type == "object" then . else {} end;
def arr: if type == "array" then . else [] end;
def str: if type == "string" then . else "" end;
def num: if type == "number" then . else null end;
def objs: [arr[] | if type == "object" then . else empty end];
def strs: [arr[] | if type == "string" then . else empty end];
def texts: obj | if [.[] | type] - ["string"] == [] then . else with_entries(select(.value | type == "string")) end;
def only($keys): obj | . as $all | reduce $keys[] as $key ({}; if $all[$key] == null then . else .[$key] = $all[$key] end);

def meta: obj | .metadata | obj;
def spec: obj | .spec | obj;
def status: obj | .status | obj;
def labelled($key): meta | .labels | obj | .[$key] | str;
def annotated($key): meta | .annotations | obj | .[$key] | str;
def is_dry_run: annotated("istio.io/dry-run") | test("^(1|t|T|true|TRUE|True)\\z");
def identity: meta | {uid: (.uid | str), namespace: (.namespace | str), name: (.name | str)};
def deleting: meta | .deletionTimestamp != null;
def created: meta | .creationTimestamp | str;
def generation: meta | .generation | num;
def owners: meta | .ownerReferences | objs;
def controller:
  owners | (map(select(.controller == true)) + .)[0]
  | if . then {apiVersion: (.apiVersion | str), kind: (.kind | str), name: (.name | str), uid: (.uid | str)} else null end;

# The parts that a user's expressions read: see `engine.expressions.paths`.
def parts($paths):
  . as $whole
  | reduce $paths[] as $path ({};
      (reduce $path[] as $key ($whole; obj | .[$key])) as $value
      | if $value == null then . else setpath($path; $value) end);
