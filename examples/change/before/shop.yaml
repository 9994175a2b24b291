apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: shop, namespace: shop}
spec:
  network:
    expose:
      - {host: shop, service: storefront, port: 80}
