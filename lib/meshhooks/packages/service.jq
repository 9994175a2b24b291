# A port with no protocol is TCP.
identity + {
  ports: [spec | .ports | objs[] | select(.protocol | str | . == "" or . == "TCP") | .port | numbers],
  external: (spec | .type == "ExternalName")
}
