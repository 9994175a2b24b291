"""What the patch file cannot say: live reads, dry runs, exec, port-forward, `apply`'s writes."""
