"""A dump that is known to hold all that a hook watched."""

from meshhooks.cli.sources import Files


class WholeDump(Files):
    """A kind that it lacks had no objects, or was not installed if the runtime gave no snapshot."""

    def __init__(self, objects, delivered):
        super().__init__(objects)
        self.delivered = delivered

    def covers(self, binding):
        return binding.name in self.delivered
