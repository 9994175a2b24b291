def peer:
  if .ipBlock then .ipBlock | obj | {cidr: (.cidr | str), except: (.except | strs)}
  else {namespaces: (.namespaceSelector | if . == null then null else selector end), pods: (.podSelector | selector)} end;

# Only TCP goes through a tunnel. Null stands for every port.
def tcp_ports:
  objs | if . == [] then null else
    map(select(.protocol == null or .protocol == "TCP"))
    | if any(.[]; .port == null) then null else map([(.port | port), (.endPort | num)]) end
  end;

def rules($peers): [arr[] | obj | {peers: [.[$peers] | objs[] | peer], ports: (.ports | tcp_ports)}];

spec as $spec
| ($spec.policyTypes | strs) as $types
| identity + {
    pods: ($spec.podSelector | selector),
    ofPackage: any(owners[]; .kind == "Package"),
    # Null in a direction in which it does not bind.
    ingress: (if $types == [] or any($types[]; . == "Ingress") then $spec.ingress | rules("from") else null end),
    egress: (if any($types[]; . == "Egress") or ($types == [] and ($spec.egress | arr) != []) then $spec.egress | rules("to") else null end)
  }
