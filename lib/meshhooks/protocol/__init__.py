"""The contract of shell-operator and addon-operator: what a hook prints, reads and writes."""
