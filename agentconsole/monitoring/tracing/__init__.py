"""Sends a trace of each turn to OpenTelemetry, if an endpoint for traces is set."""

import logging
import os
from importlib import import_module

logger = logging.getLogger(__name__)

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")


def start() -> None:
    """Trace the turns that this process finishes. The packages are an extra, so they load late."""
    is_off = os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    if is_off or not any(map(os.environ.get, _ENDPOINTS)):
        return
    try:
        exporting = import_module("agentconsole.monitoring.tracing.exporting")
    except ImportError:
        # A platform may set the variable for every process, so this must not stop the start.
        logger.warning('No traces are sent. To send them, run: pip install "agentconsole[otel]"')
    else:
        exporting.start()
