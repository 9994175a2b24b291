sidecars:
  catalogue:
    pgbouncer:
      containers: [pgbouncer]
      methods: [{type: signal, signal: INT}]
