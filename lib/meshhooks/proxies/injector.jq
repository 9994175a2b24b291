(obj | .data | texts) as $data
| identity + if meta | .name | str | startswith("istio-sidecar-injector") then
    ($data.values | (try fromjson catch null) | obj) as $values
    | ($values.global | obj) as $global
    | {
        resourceVersion: (meta | .resourceVersion | str),
        config: ($data.config | str),
        image: ($global.proxy | obj | .image | str),
        hub: ($global.hub | str),
        tag: ($global.tag | if type == "number" then . + 0 | tostring else str end),
        variant: ($global.variant | str),
        version: labelled("app.kubernetes.io/version"),
        native: ($values.pilot | obj | .env | obj | .ENABLE_NATIVE_SIDECARS | if type == "boolean" then tostring else str end)
      }
  elif $data.mesh then {variant: ($data.mesh | image_type), rootNamespace: ($data.mesh | yaml_word("rootNamespace"))}
  else {} end
