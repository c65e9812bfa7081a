"""E-mail, chat and webhooks, through Apprise. Any part of a URL may be a secret, so none is ever repeated."""

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from redshank.respond import product
from redshank.respond.json_lines import json_line
from redshank.respond.notifying.channel import DeliveryError
from redshank.respond.notifying.messages import compose
from redshank.schema.errors import RedshankError
from redshank.schema.findings import Incident
from redshank.schema.policy import format_of
from redshank.schema.settings import OutputSettings
from redshank.schema.wording import printable

_LONGEST_URL, _LONGEST_ERROR = 8192, 300
_JSON_ESCAPES = str.maketrans({each: f"\\u{ord(each):04x}" for each in "<>@"})  # the same JSON, but no mention


class ServiceChannel:
    def __init__(self, settings: OutputSettings) -> None:
        _silence_libraries()
        self._settings, url = settings, _read_url(settings)
        self._secrets = _parts_of(url)
        asset = AppriseAsset(app_id=product.NAME, app_desc=product.NAME, app_url="", image_url_mask="")
        self._apprise = Apprise(asset=asset)
        if not self._apprise.add([url]):
            raise RedshankError(f"output {settings.name!r}: Apprise cannot use its URL; docs/service.md has examples")

    def send(self, incidents: Sequence[Incident]) -> None:
        subject, body = compose(incidents, self._settings.console_url)
        if format_of(self._settings) == "json":
            body = "\n".join(map(json_line, incidents)).translate(_JSON_ESCAPES)
        is_grave = any(each.severity in ("high", "critical") for each in incidents)
        result = self._apprise.notify(
            body,
            subject,
            NotifyType.FAILURE if is_grave else NotifyType.WARNING,
            NotifyFormat.TEXT,
            timeout=self._settings.timeout_seconds,
        )
        if not result:
            causes = dict.fromkeys(entry.message for entry in result.logs())
            cause = self._secrets.sub("...", " ".join(causes)) or "the service did not take the message"
            raise DeliveryError(printable(cause)[:_LONGEST_ERROR])


def _read_url(settings: OutputSettings) -> str:
    url, place = settings.url, "url"
    if settings.url_env:
        url, place = os.environ.get(settings.url_env, ""), f"the environment variable {settings.url_env}"
    elif settings.url_file:
        with Path(settings.url_file).open(encoding="utf-8-sig", errors="replace") as stream:
            url, place = stream.read(_LONGEST_URL), settings.url_file
    if not url.strip():
        raise RedshankError(f"output {settings.name!r}: {place} holds no URL")
    return url.strip()


def _parts_of(url: str) -> re.Pattern[str]:
    """Some services put a token where others have the host."""
    pieces = re.split(r"[:/@?&=#,\s]+", url.partition("://")[2])
    parts = {form for piece in pieces for form in (piece, unquote(piece)) if form}
    patterns = (re.escape(part) if part[5:] else rf"(?<!\w){re.escape(part)}(?!\w)" for part in parts)
    return re.compile("|".join([*sorted(patterns, key=len, reverse=True), "(?!)"]), re.IGNORECASE)


def _silence_libraries() -> None:
    """Their warnings quote URLs."""
    for logger in map(logging.getLogger, ("apprise", "urllib3")):
        logger.propagate = False
        if not logger.handlers:
            logger.addHandler(logging.NullHandler())
