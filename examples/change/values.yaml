settings:
  packages:
    domain: example.com
