"""Who may reach a Package's pods, and what they may reach. docs/policies.md has the meaning.

rules, peers, addresses (the connections that it asks for) -> features/network_policy and
features/authorization (one object for each) -> changeover (in what order) -> words, callers
"""
