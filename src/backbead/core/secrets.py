"""Keeping the passwords in addresses out of messages, pages and the store."""

import re

# Up to the last @, since users don't escape the @, / or # in a password.
_LOGIN = re.compile(r"(?<=://).*@")
_PARAMETER = re.compile(r"(?i)((?:pass|pwd|pw\b|token|key|secret|auth)[a-z_]*=)[^&;\s'\"]*")


def redacted(text: str) -> str:
    return _PARAMETER.sub(r"\1***", _LOGIN.sub("***@", text)) if "://" in text else text
