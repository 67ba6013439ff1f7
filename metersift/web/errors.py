"""What the reader is told when a request fails: a page, or JSON for a script."""

import logging
import traceback

from flask import request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException

from metersift.common.errors import DataRefusedError, MetersiftError, UsageError, without_private
from metersift.language import message
from metersift.web.access import is_from_script
from metersift.web.context import current_job, language, page

log = logging.getLogger("metersift.web")
_SENTENCES = {
    400: message("That request could not be understood. Go back and try again."),
    401: message("Sign in to go on."),
    403: message("This page is not for your role."),
    404: message("There is nothing at this address."),
    410: message("This link has been used, or has expired. Ask your admin for a new one."),
    413: message("That is too large to send."),
    429: message("Too many tries. Wait 15 minutes, or ask your admin to reset your password."),
    500: message("Something failed on the server. Try again, and tell your admin if it goes on."),
}
_STALE_FORM = message("This form is out of date. Go back, reload the page and try again.")


def explain(error: Exception) -> ResponseReturnValue:
    """A refusal has status 422 and its own words. A fault's words go to no reader."""
    try:
        current_job()
    except MetersiftError as broken:
        log.error("%s", broken)
        return "metersift.yaml is not valid. Run 'metersift status'.", 503
    if isinstance(error, (UsageError, DataRefusedError)):
        status, sentence = 422, str(error)
    elif isinstance(error, HTTPException):
        status = error.code or 500
        usual = _SENTENCES.get(status, _SENTENCES[400])
        sentence = language().say(_STALE_FORM if isinstance(error, CSRFError) else usual)
    else:
        # Neither the address nor an unforeseen error's text is logged: both may name a customer.
        is_foreseen = isinstance(error, MetersiftError)
        what = without_private(str(error)) if is_foreseen else type(error).__name__
        where = "".join(traceback.format_tb(error.__traceback__))
        log.error("%s failed: %s\n%s", request.endpoint, what, where)
        status, sentence = 500, language().say(_SENTENCES[500])
    if is_from_script():
        return {"error": sentence}, status
    return page("error.html", sentence=sentence), status
