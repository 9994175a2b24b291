"""Decisions with no runtime: objects become snapshots here. The command and the tests build on it.

manifests -> sources -> preview, for one run; overlay -> change -> effects, for a change to its end
"""
