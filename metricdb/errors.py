"""What metricdb raises and warns."""


class MetricDBError(Exception):
    """Bad input or a missing tool. The message names the cause and is fit to show a user."""


class UnknownNameError(MetricDBError, LookupError):
    """No vocabulary has this name."""


class UnknownArchError(MetricDBError, LookupError):
    """The architecture is unknown, or ncu cannot profile it."""


class StoreWarning(UserWarning):
    """The user's store cannot be read, so answers come from the bundled database alone."""
