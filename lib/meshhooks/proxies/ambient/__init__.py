"""What becomes of a workload's traffic when it loses its sidecar, and whether it may do so now.

watch, model -> index -> waypoints -> rules -> authorization, network, features (the causes)
-> judge (one verdict) -> gate (whether a roll may go)
"""
