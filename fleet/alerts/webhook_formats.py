"""An alert as each kind of receiver wants it. None holds a caption in its text: a model may be wrong."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fleet.alerts.incidents import BLIND, SILENT
from fleet.store import views

_SINCE = {SILENT: "No data since", BLIND: "Blind since"}
# Slack and Google Chat read <...> as a link or a mention, and names come from vehicles.
_NO_MARKUP = str.maketrans("<>", "\u2039\u203a")


@dataclass(frozen=True)
class Alert:
    incident: views.Incident
    late: bool
    url: str

    @property
    def text(self) -> str:
        incident = self.incident
        marks = "[SIMULATED] " * incident.simulated + "[LATE] " * self.late
        summary = f"{incident.summary.rstrip('.')}. " if incident.summary else ""
        what = _SINCE.get(incident.kind, f"{incident.kind.replace('_', ' ').capitalize()} at")
        when = f"{incident.time:%Y-%m-%d %H:%M:%S} UTC{' (time uncertain)' * incident.time_uncertain}"
        return f"{marks}{summary}{incident.fleet}/{incident.vehicle}: {what} {when}".translate(_NO_MARKUP)


def _json(alert: Alert) -> dict[str, Any]:
    """The incident as the API has it, and a line of `text` that Slack and Mattermost show."""
    return alert.incident.model_dump(mode="json") | {"late": alert.late, "text": alert.text, "url": alert.url}


def _teams(alert: Alert) -> dict[str, Any]:
    """A workflow takes nothing but an Adaptive Card. Unlike a TextBlock, a TextRun reads no Markdown."""
    colour = "attention" if alert.incident.severity == "critical" else "warning"
    line = {"type": "TextRun", "text": alert.text, "weight": "bolder", "color": colour}
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "RichTextBlock", "inlines": [line]}],
        "actions": [{"type": "Action.OpenUrl", "title": "Open the case", "url": alert.url}],
    }
    attachment = {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": None,
        "content": card,
    }
    return {"type": "message", "attachments": [attachment]}


def _google_chat(alert: Alert) -> dict[str, Any]:
    """It refuses any field that it does not know."""
    return {"text": f"{alert.text}\n<{alert.url}|Open the case>"}


FORMATS: dict[str, Callable[[Alert], dict[str, Any]]] = {
    "json": _json,
    "teams": _teams,
    "google-chat": _google_chat,
}
