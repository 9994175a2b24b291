# Only the API server writes the slice of this name.
identity + {addresses: (if meta | .name == "kubernetes" then [obj | .endpoints | objs[] | .addresses | strs[]] | sort else [] end)}
