meshhooksEnabled: true
meshhooks:
  packages:
    enabled: false # switch it on together with your domain
