identity + {
  class: (spec | .gatewayClassName | str),
  nameOverride: annotated("gateway.istio.io/name-override"),
  account: annotated("gateway.istio.io/service-account"),
  listeners: [spec | .listeners | objs[] | {name: (.name | str), hostname: (.hostname | str), port: (.port | num), protocol: (.protocol | str)}]
}
