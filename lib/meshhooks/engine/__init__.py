"""What all hooks share. A run flows one way, and `flow` is the place to start reading.

plan (builders) -> decision (frozen values) -> execute -> flow (reports) -> emit

`execute` takes its order from `backlog`, its limits from `budget`, and asks the cluster through
`preflight`. `runner` is the process around it all.
"""
