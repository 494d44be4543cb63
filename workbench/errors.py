"""The package's own exceptions. Their messages never quote captured text."""


class CaptureError(ValueError):
    """Nothing could be read from a source. The message names the file, the cause and the remedy."""


class ScanError(RuntimeError):
    """A value could not be scanned for secrets, so it must be treated as holding one."""


class RuleError(RuntimeError):
    """A user's rule raised. The message names the rule, the tool and the result's hash."""


class ExportError(ValueError):
    """A gate names something that cannot be written out as code."""
