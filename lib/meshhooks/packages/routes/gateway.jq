# The default mode is PASSTHROUGH, but a block that only redirects belongs to a plain server.
def tls_mode:
  (obj | with_entries(select(.value != null))) as $tls
  | if type != "object" or ($tls | keys) == ["httpsRedirect"] then ""
    elif ($tls.mode | str) == "" then "PASSTHROUGH"
    else $tls.mode end;

identity + {
  servers: [spec | .servers | objs[] | {
    hosts: (.hosts | strs | map(ascii_downcase)),
    port: (.port | obj | .number | num),
    protocol: (.port | obj | .protocol | str | ascii_upcase),
    tls: (.tls | tls_mode)
  }],
  selector: (spec | .selector | texts)
}
