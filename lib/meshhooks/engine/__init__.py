"""What all hooks share: settings, plans, brakes and the runner."""
