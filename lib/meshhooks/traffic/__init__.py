"""Who may reach whom, and where a request goes: from objects, whoever wrote them.

fields (reading any object), and then:

calls: workloads -> mesh (the index) -> verdicts -> network, authorization, waypoints
       -> reach (one call) -> advice (entries that would admit it)
       callers -> connections (all calls); egress (a call to a host outside)
URLs:  ingress (the index) -> listeners, route_rules -> routes (which of them join)
       -> regexes, requests -> urls (one request)
both:  backends (a gateway's call); changes (one state against another)
logs:  logs (one line) -> observed (the calls that were made)
"""
