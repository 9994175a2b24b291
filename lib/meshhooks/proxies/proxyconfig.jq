identity + {
  created: created,
  revision: labelled("istio.io/rev"),
  selector: (spec | .selector | if . == null then null else obj | .matchLabels | texts end),
  variant: (spec | .image | obj | .imageType | str)
}
