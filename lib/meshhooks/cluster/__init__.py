"""What the patch file cannot say: live reads, dry runs, exec and port-forward, and `apply`'s writes."""
