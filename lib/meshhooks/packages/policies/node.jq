# The addresses alone, so that a heartbeat wakes nothing.
identity + {addresses: ([status | .addresses | objs[] | select(.type == "InternalIP") | .address | str] | sort)}
