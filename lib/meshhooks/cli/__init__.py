"""The `meshhooks` command.

It feeds the hooks' own bindings, filters and decisions from files or from a cluster.
"""
