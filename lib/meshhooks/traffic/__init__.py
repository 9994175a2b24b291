"""Who may reach whom, and where a request goes: from objects, whoever wrote them.

fields, workloads -> mesh (the index) -> verdicts -> network, authorization -> reach (one call)
-> advice (entries that would admit it); callers -> connections (all calls)
"""
