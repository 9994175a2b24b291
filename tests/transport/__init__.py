"""What the tests of the transport share: loopback servers, kubeconfigs and certificates."""
