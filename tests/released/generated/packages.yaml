apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: web, namespace: shop}
spec:
  network:
    expose:
      - {host: shop, service: storefront, port: 80}
      - host: shop
        service: checkout
        port: 8080
        advancedHTTP:
          match: [{name: cart, uri: {prefix: /cart}}]
          corsPolicy: {allowOrigins: [{exact: "https://a.example"}]}
          headers: {request: {set: {x-shop: "1"}}}
          retries: {attempts: 2}
          rewrite: {uri: /}
          timeout: 10s
      - {host: shop, gateway: admin, service: office, port: 80, description: Back office}
      - {host: vault, gateway: passthrough, service: vault, port: 8443}
      - {host: ".", advancedHTTP: {redirect: {authority: shop.uds.dev}}}
      - {host: "*.pages", advancedHTTP: {directResponse: {status: 404}}}
      - {host: Old, gateway: edge, service: old, port: 80, match: [{uri: {exact: /}}]}
