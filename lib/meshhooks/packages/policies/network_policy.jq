# Of a policy that is not ours, only which pods it isolates matters.
{spec: (spec | {
  podSelector: (.podSelector | obj | {
    matchLabels: (.matchLabels | texts),
    matchExpressions: [.matchExpressions | objs[] | {key: (.key | str), operator: (.operator | str), values: (.values | strs)}]
  }),
  policyTypes: (.policyTypes | strs),
  egress: ((.egress | arr) != [])
})}
