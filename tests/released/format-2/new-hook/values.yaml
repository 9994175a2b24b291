# Values for the chart of meshhooks. The commands take this file as --config too.
image:
  repository: tidy
  tag: "1"

settings:
  hooks:
    tidy:
      reasons: [Evicted, Terminated]
      namespaces: [sandbox]
  # The built-in hooks are in the image too. Remove these lines to run them.
  sidecars: {enabled: false}
  punch: {enabled: false}
