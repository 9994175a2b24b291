"""A Package's routes on Gateway API, with the meaning that they have as a VirtualService.

matches, filters -> translation -> objects
"""


class InexpressibleError(Exception):
    """An HTTPRoute cannot say this. The message follows the field's name in a sentence."""

    def __init__(self, field: str, cause: str):
        super().__init__(cause)
        self.field = field
