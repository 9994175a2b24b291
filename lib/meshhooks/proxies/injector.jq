identity + if meta | .name | str | startswith("istio-sidecar-injector") then
  (obj | .data | texts) as $data
  | ($data.values | (try fromjson catch null) | obj | .global | obj) as $global
  | {
      config: ($data.config | str),
      image: ($global.proxy | obj | .image | str),
      hub: ($global.hub | str),
      tag: ($global.tag | if type == "number" then . + 0 | tostring else str end),
      variant: ($global.variant | str)
    }
else {} end
