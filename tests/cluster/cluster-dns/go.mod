module meshhooks.dev/cluster-dns

go 1.22
