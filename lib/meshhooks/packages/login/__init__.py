"""A login in front of a Package's hosts: for each, a CUSTOM AuthorizationPolicy on the gateway.

watch -> guards (the policies that are there, and the one that a host should have)
      -> withholding (the hosts that cannot have one) -> changes (the writes, and what waits)
"""
