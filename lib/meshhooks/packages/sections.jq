  + ({
    allow: (if with_policies then spec | .network | obj | .allow else null end),
    serviceMesh: (if with_policies then spec | .network | obj | .serviceMesh else null end),
    monitor: (spec | .monitor)
  } | with_entries(select(.value | . != null and . != [] and . != {})))
