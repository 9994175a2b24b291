"""What runs a hook. A run flows one way, and `flow` is the place to start reading.

main (the process) -> startup, settings -> flow -> execute -> emit

`execute` takes its order from `retries` and its limits from `limits`, and asks the cluster through
`preflight`.
"""
