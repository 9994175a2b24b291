"""Decisions with no runtime: objects become snapshots here. The command and the tests build on it.

manifests -> sources -> preview, for one run; overlay -> simulation -> change, to its end
"""
